#pragma once

#include <charconv>
#include <cstdint>
#include <cstdlib>
#include <optional>
#include <string_view>

#include "host/libnica/failure.h"

namespace nicasim::libnica {

// A number from the environment. Anything else there fails with EINVAL.
inline std::optional<std::uint32_t> setting(const char* variable) {
  const char* given = ::secure_getenv(variable);
  if (given == nullptr) return std::nullopt;
  const std::string_view text = given;
  std::uint32_t value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc() || end != text.end()) fail(EINVAL);
  return value;
}

}  // namespace nicasim::libnica
