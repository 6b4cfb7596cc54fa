#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "sim/models/hca/bus/address_space.h"

namespace nicasim::traffic {

// A flow's memory, which holds nothing: what is read is computed, and what is written is compared
// with that. Word n is n * kStep + index * kFlowStep + 1, in 64 little-endian bits, so no two words
// of a flow are alike.
class FlowData final : public hca::AddressSpace {
 public:
  static constexpr std::uint64_t kStep = 0x9e3779b97f4a7c15;
  static constexpr std::uint64_t kFlowStep = 0xd1342543de82ef95;

  FlowData(std::uint32_t flow_index, std::function<void(const std::string&)> on_fault);

  hca::Denial read(std::uint64_t address, std::span<std::uint8_t> data) override;
  // Takes each byte once, in order. Anything else is a fault.
  hca::Denial write(std::uint64_t address, std::span<const std::uint8_t> data) override;

  std::uint64_t bytes_read() const { return read_; }
  std::uint64_t bytes_checked() const { return checked_; }

 private:
  void generate(std::uint64_t address, std::span<std::uint8_t> data) const;
  hca::Denial fail(std::string reason) const;

  std::uint64_t first_word_;
  std::function<void(const std::string&)> on_fault_;
  std::uint64_t read_ = 0;
  std::uint64_t checked_ = 0;
};

}  // namespace nicasim::traffic
