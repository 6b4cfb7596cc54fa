#include "sim/core/time.h"

#include <fmt/core.h>

#include <array>
#include <charconv>
#include <cmath>
#include <stdexcept>

namespace nicasim {
namespace {

struct Unit {
  std::string_view name;
  double picoseconds;
};

constexpr std::array kUnits{Unit{"h", 3600e12}, Unit{"min", 60e12}, Unit{"s", 1e12},
                            Unit{"ms", 1e9},    Unit{"us", 1e6},    Unit{"ns", 1e3},
                            Unit{"ps", 1}};

}  // namespace

Time parse_time(std::string_view text) {
  double number = 0;
  const char* const end = text.data() + text.size();
  const auto [rest, error] = std::from_chars(text.data(), end, number);
  std::string_view suffix(rest, end);
  if (suffix.starts_with(' ')) suffix.remove_prefix(1);

  for (const Unit& unit : kUnits) {
    if (error != std::errc{} || suffix != unit.name) continue;
    const double picoseconds = number * unit.picoseconds;
    if (!(picoseconds >= 0 && picoseconds < static_cast<double>(Time::max().count()))) {
      throw std::invalid_argument(fmt::format("'{}' is not between 0 and 106 days", text));
    }
    return Time(std::llround(picoseconds));
  }
  throw std::invalid_argument(
      fmt::format("'{}' is not a time: write a number and a unit, as in 250ns, 1.5us or 2s", text));
}

std::string format_time(Time time) {
  const auto picoseconds = static_cast<double>(time.count());
  for (const Unit& unit : kUnits) {
    if (picoseconds >= unit.picoseconds) {
      return fmt::format("{:.6g}{}", picoseconds / unit.picoseconds, unit.name);
    }
  }
  return fmt::format("{}s", picoseconds / 1e12);
}

}  // namespace nicasim
