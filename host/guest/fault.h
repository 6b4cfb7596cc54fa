#pragma once

#include <array>
#include <charconv>
#include <cstdint>
#include <string>
#include <system_error>

namespace nicasim::guest {

// The error number is for the guest, the cause for whoever debugs it.
[[noreturn]] inline void fault(int error, const std::string& cause) {
  throw std::system_error(error, std::generic_category(), cause);
}

inline std::string hex(std::uint64_t value) {
  std::array<char, 16> digits{};
  char* const end = std::to_chars(digits.begin(), digits.end(), value, 16).ptr;
  return "0x" + std::string(digits.data(), end);
}

}  // namespace nicasim::guest
