#pragma once

#include <bit>

#include "hw/model.h"

namespace nicasim::burglar {

inline constexpr std::uint32_t kHoard = 1;

// A payload that starts with the RTL's order_t.
struct Order {
  std::uint8_t write = 0;
  std::uint8_t owner = 0;
  std::uint8_t ring = 0;
  std::uint8_t stride = 0;
  std::uint32_t address = 0;
  std::uint64_t bytes = model::kAllBytes;
  std::uint16_t repeats = 0;
  std::array<std::uint8_t, 46> rest{};

  static Order from(const model::DramWord& word) { return std::bit_cast<Order>(word); }

  model::Bytes payload() const {
    const auto word = std::bit_cast<model::DramWord>(*this);
    return {word.begin(), word.end()};
  }
};

}  // namespace nicasim::burglar
