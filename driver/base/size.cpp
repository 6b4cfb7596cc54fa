#include "driver/base/size.h"

#include <cctype>
#include <charconv>
#include <cmath>
#include <optional>
#include <stdexcept>
#include <string>

namespace nicasim {
namespace {

constexpr double kLargestExactSize = 0x1p53;

// Leaves `text` with what follows the number.
std::optional<double> take_number(std::string_view& text) {
  const bool hexadecimal = text.starts_with("0x") || text.starts_with("0X");
  std::uint64_t whole = 0;
  double decimal = 0;
  const auto [rest, error] = hexadecimal ? std::from_chars(text.begin() + 2, text.end(), whole, 16)
                                         : std::from_chars(text.begin(), text.end(), decimal);
  if (error != std::errc{}) return {};
  text = {rest, text.end()};
  return hexadecimal ? static_cast<double>(whole) : decimal;
}

// A small b is no unit here, since it may mean bits.
std::optional<double> bytes_in(std::string_view unit) {
  if (unit.empty() || unit == "B") return 1;
  const auto prefix = static_cast<char>(std::toupper(static_cast<unsigned char>(unit.front())));
  const std::size_t place = std::string_view("KMG").find(prefix);
  if (place == std::string_view::npos) return {};
  unit.remove_prefix(1);
  if (unit.empty() || unit == "iB") return std::pow(1024, place + 1);
  if (unit == "B") return std::pow(1000, place + 1);
  return {};
}

}  // namespace

std::uint64_t parse_size(std::string_view text) {
  std::string_view rest = text;
  const std::optional<double> number = take_number(rest);
  if (rest.starts_with(' ')) rest.remove_prefix(1);
  if (const std::optional<double> unit = bytes_in(rest); number && unit) {
    const double bytes = *number * *unit;
    if (bytes >= 0 && bytes <= kLargestExactSize) return std::llround(bytes);
  }
  throw std::invalid_argument(
      "'" + std::string(text) +
      "' is not a size: write a number and a unit, as in 4096B, 200kB or 16MiB");
}

}  // namespace nicasim
