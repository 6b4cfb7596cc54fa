// Checks that the readers of a testbed file share. Each throws std::invalid_argument.
#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <stdexcept>
#include <string>

#include "driver/abi/size.h"
#include "sim/testbed/config.h"
#include "sim/testbed/toml_table.h"

namespace nicasim::testbed {

inline constexpr std::size_t kLongestHostName = 63;

template <typename T>
T within(T value, T least, T most) {
  if (value >= least && value <= most) return value;
  throw std::invalid_argument(fmt::format("{} is not between {} and {}", value, least, most));
}

inline std::uint64_t positive(std::int64_t count) {
  if (count > 0) return count;
  throw std::invalid_argument(fmt::format("{} is not a count of 1 or more", count));
}

// Names become paths, waveform scopes and keys of stats.json.
inline std::string checked_name(const std::string& name, std::size_t longest) {
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '-' || c == '_';
  };
  if (name.size() <= longest && std::isalpha(static_cast<unsigned char>(name[0])) != 0 &&
      std::ranges::all_of(name, is_plain) && name != "lo" && name != "localhost") {
    return name;
  }
  throw std::invalid_argument(fmt::format(
      "'{}' is not a free name of up to {} letters, digits, '-' and '_' that starts with a letter",
      name, longest));
}

// A number of bytes, or text with a unit.
inline void read_size(const TomlTable& table, std::string_view key,
                      const TomlTable::Use<std::uint64_t>& use) {
  if (table.has_text(key)) {
    table.text(key, [&](const std::string& text) { use(parse_size(text)); });
  } else {
    table.integer(key, [&](std::int64_t bytes) { use(parse_size(std::to_string(bytes))); });
  }
}

inline void read_delay(const TomlTable& table, std::string_view key, Time& delay) {
  table.text(key, [&](const std::string& text) { delay = checked_delay(text); });
}

}  // namespace nicasim::testbed
