#include "sim/core/size.h"

#include <fmt/core.h>

#include <array>
#include <charconv>
#include <cmath>
#include <stdexcept>
#include <utility>

namespace nicasim {

std::uint64_t parse_size(std::string_view text) {
  static constexpr auto kMultiples =
      std::to_array<std::pair<std::string_view, double>>({{"", 1},
                                                          {"B", 1},
                                                          {"kB", 1e3},
                                                          {"KB", 1e3},
                                                          {"MB", 1e6},
                                                          {"GB", 1e9},
                                                          {"KiB", 0x1p10},
                                                          {"MiB", 0x1p20},
                                                          {"GiB", 0x1p30}});

  double number = 0;
  const char* const end = text.data() + text.size();
  const auto [rest, error] = std::from_chars(text.data(), end, number);
  std::string_view suffix(rest, end);
  if (suffix.starts_with(' ')) suffix.remove_prefix(1);
  for (const auto& [name, multiple] : kMultiples) {
    const double bytes = number * multiple;
    if (error == std::errc{} && suffix == name && bytes >= 0 && bytes <= 0x1p53) {
      return std::llround(bytes);
    }
  }
  throw std::invalid_argument(fmt::format(
      "'{}' is not a size: write a number and a unit, as in 4096B, 200kB or 16MiB", text));
}

}  // namespace nicasim
