#include "sim/core/quantity.h"

#include <fmt/core.h>
#include <strings.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <stdexcept>
#include <vector>

namespace nicasim {
namespace {

constexpr int kMega = 6;
constexpr int kGiga = 9;

// Text that is pasted from a page or a paper has these.
std::string in_ascii(std::string_view text) {
  std::string plain(text);
  for (const auto& [from, to] : {std::pair<std::string_view, const char*>{"\u00b5", "u"},
                                 {"\u03bc", "u"},
                                 {"\u00a0", " "},
                                 {"\u2009", " "},
                                 {"\u202f", " "}}) {
    for (std::size_t at = 0; (at = plain.find(from, at)) != std::string::npos;) {
      plain.replace(at, from.size(), to);
    }
  }
  return plain;
}

std::string_view without_spaces(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
  return text.substr(0, text.find_last_not_of(" \t\r") + 1);
}

// The quantity in units of 10^`exponent`, if its unit is an SI prefix and one of `names`.
std::optional<double> in_si_unit(const Quantity& quantity, int exponent,
                                 const std::vector<const char*>& names) {
  if (quantity.unit.empty()) return quantity.number;
  const auto letter = static_cast<char>(std::toupper(static_cast<unsigned char>(quantity.unit[0])));
  const std::size_t place = std::string_view("KMGT").find(letter);
  const int thousands = place == std::string_view::npos ? 0 : static_cast<int>(place) + 1;
  const char* const rest = quantity.unit.c_str() + (thousands == 0 ? 0 : 1);
  if (std::ranges::none_of(names,
                           [&](const char* name) { return ::strcasecmp(rest, name) == 0; })) {
    return {};
  }
  // Dividing keeps 2500M exactly 2.5G.
  const int shift = 3 * thousands - exponent;
  return shift >= 0 ? quantity.number * std::pow(10, shift)
                    : quantity.number / std::pow(10, -shift);
}

double parse_bit_rate(std::string_view text, int exponent) {
  const std::optional<Quantity> quantity = split_quantity(text);
  const auto rate = quantity ? in_si_unit(*quantity, exponent,
                                          {"", "b", "bps", "b/s", "bit", "bit/s", "bits/s", "bE"})
                             : std::nullopt;
  if (!rate) {
    throw std::invalid_argument(
        fmt::format("'{}' is not a rate: write it as in 100G, 2.5Gb/s or 40Mbps", text));
  }
  if (text.find('B') == std::string_view::npos) return *rate;
  const char prefix = exponent == kGiga ? 'G' : 'M';
  throw std::invalid_argument(
      fmt::format("'{0}' may count bits or bytes: write {1}{3}b/s, or {2}{3}b/s if it is bytes",
                  text, *rate, *rate * 8, prefix));
}

}  // namespace

std::optional<Quantity> split_quantity(std::string_view text) {
  const std::string plain = in_ascii(text);
  std::string_view rest = without_spaces(plain);
  if (rest.starts_with('+')) rest.remove_prefix(1);
  double number = 0;
  const char* const end = rest.data() + rest.size();
  const auto [unit, error] = std::from_chars(rest.data(), end, number);
  if (error != std::errc{}) return {};
  return Quantity{number, std::string(without_spaces({unit, end}))};
}

double parse_fraction(std::string_view text) {
  if (const std::optional<Quantity> quantity = split_quantity(text)) {
    const auto& [number, unit] = *quantity;
    if (unit.empty()) return number;
    if (unit == "%") return number / 100;
    const auto divisor = unit.starts_with('/') ? split_quantity(unit.substr(1)) : std::nullopt;
    if (divisor && divisor->unit.empty() && divisor->number > 0) return number / divisor->number;
  }
  throw std::invalid_argument(
      fmt::format("'{}' is not a fraction: write it as in 0.005, 0.5% or 1/200", text));
}

double parse_probability(std::string_view text) {
  const double probability = parse_fraction(text);
  if (probability >= 0 && probability <= 1) return probability;
  const double percent = probability > 1 && probability <= 100 ? probability : 1;
  throw std::invalid_argument(
      fmt::format("{} is not a probability between 0 and 1: write it as in {:g}% or {:g}", text,
                  percent, percent / 100));
}

double parse_gbps(std::string_view text) {
  return parse_bit_rate(text, kGiga);
}

double parse_mbps(std::string_view text) {
  return parse_bit_rate(text, kMega);
}

double parse_megahertz(std::string_view text) {
  const std::optional<Quantity> quantity = split_quantity(text);
  if (const auto value = quantity ? in_si_unit(*quantity, kMega, {"", "Hz"}) : std::nullopt) {
    return *value;
  }
  throw std::invalid_argument(
      fmt::format("'{}' is not a frequency: write it as in 250MHz or 1.2GHz", text));
}

}  // namespace nicasim
