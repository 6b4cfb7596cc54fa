// Checks that the readers of a testbed file share. Each throws std::invalid_argument.
#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <cmath>
#include <stdexcept>
#include <string>

#include "driver/base/size.h"
#include "sim/config/testbed.h"
#include "sim/config/toml_table.h"
#include "sim/core/quantity.h"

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
  table.quantity(key, [&](const std::string& text) {
    const std::optional<Quantity> size = split_quantity(text);
    if (size && size->unit.empty() && size->number > std::floor(size->number)) {
      throw std::invalid_argument(
          fmt::format("{0} is not a whole number of bytes: give it a unit, as in \"{0}MB\"", text));
    }
    use(parse_size(text));
  });
}

inline void read_delay(const TomlTable& table, std::string_view key, Time& delay) {
  table.quantity(key, [&](const std::string& text) { delay = checked_delay(text); });
}

inline void read_probability(const TomlTable& table, std::string_view key, double& probability) {
  table.quantity(key, [&](const std::string& text) { probability = parse_probability(text); });
}

// `parse` is one of those in quantity.h.
inline void read_within(const TomlTable& table, std::string_view key,
                        double (*parse)(std::string_view), double least, double most, auto& value) {
  table.quantity(key, [&](const std::string& text) { value = within(parse(text), least, most); });
}

// For a list that stands for everything when it is left out, and so would when it is empty.
inline void refuse_empty_list(const TomlTable& table, std::string_view key) {
  if (table.is_empty_list(key)) table.refuse(key, "name at least one, or leave it out for all");
}

}  // namespace nicasim::testbed
