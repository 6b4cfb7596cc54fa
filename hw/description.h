// The types of the generated register descriptions in hw/registers.h.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

namespace nicasim::hw {

// A run of bits in a register.
struct Field {
  unsigned shift;
  unsigned width;

  constexpr std::uint32_t mask() const { return ~std::uint32_t{0} >> (32 - width); }
  constexpr std::uint32_t encode(std::uint32_t value) const { return (value & mask()) << shift; }
  constexpr std::uint32_t decode(std::uint32_t word) const { return (word >> shift) & mask(); }
};

// 64 bits in two words. Read the low word at `offset` first: that latches the high one.
struct Counter {
  std::string_view name;
  std::uint32_t offset;
};

inline constexpr std::uint32_t kCounterBytes = 8;

struct Register {
  std::string_view name;
  std::uint32_t address;
  std::string_view doc;
};

struct Ikernel {
  std::string_view name;
  std::array<std::uint8_t, 16> uuid;
  std::span<const Register> registers;
  std::optional<std::uint32_t> ring_register;
  std::span<const Counter> events;             // offsets from the slot's base
  std::uint32_t log_dram_size = 0;             // what an instance asks for; 0 for none
  std::optional<std::uint32_t> dram_register;  // takes log2 of the words that it got
};

}  // namespace nicasim::hw
