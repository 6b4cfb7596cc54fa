// Numbers with units, as people type them in options and files. Each parser throws a
// std::invalid_argument that shows a right spelling.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace nicasim {

struct Quantity {
  double number;
  std::string unit;  // may be empty; a micro sign has become "u"
};

// Empty if the text does not start with a number. Spaces may stand around either part.
std::optional<Quantity> split_quantity(std::string_view text);

// Reads "0.125", "12.5%" or "1/8".
double parse_fraction(std::string_view text);
// A fraction from 0 to 1.
double parse_probability(std::string_view text);

// These read "100G", "100Gb/s" or "40 Mbps", and take a bare number to be in the result's unit.
double parse_gbps(std::string_view text);
double parse_mbps(std::string_view text);
// Reads "250", "250MHz" or "1.2 GHz".
double parse_megahertz(std::string_view text);

}  // namespace nicasim
