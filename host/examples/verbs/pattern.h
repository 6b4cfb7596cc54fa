// The data that nica-read-write-send and nica-guest move.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

namespace nicasim::examples {

enum class Pattern : std::uint8_t { kRead = 1, kWrite = 2, kSend = 3 };

// The period is a prime, so that a page in the wrong place shows.
inline std::vector<std::uint8_t> pattern(Pattern kind, std::size_t size) {
  std::vector<std::uint8_t> bytes(size);
  for (std::size_t index = 0; index < size; ++index) {
    bytes[index] = index % 251 + static_cast<std::uint8_t>(kind);
  }
  return bytes;
}

inline void verify(std::span<const std::uint8_t> bytes, Pattern kind, const std::string& what) {
  const std::vector<std::uint8_t> expected = pattern(kind, bytes.size());
  const auto wrong = std::mismatch(bytes.begin(), bytes.end(), expected.begin()).first;
  if (wrong == bytes.end()) return;
  throw std::runtime_error(what + " is wrong at byte " + std::to_string(wrong - bytes.begin()));
}

}  // namespace nicasim::examples
