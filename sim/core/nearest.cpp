#include "sim/core/nearest.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <utility>

namespace nicasim {
namespace {

constexpr std::size_t kClose = 2;  // edits

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) letter = std::tolower(static_cast<unsigned char>(letter));
  return lower;
}

std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    std::size_t diagonal = row[0]++;
    for (std::size_t i = 1; i < row.size(); ++i) {
      const bool differs = letter != to[i - 1];
      diagonal = std::exchange(row[i], std::min({row[i] + 1, row[i - 1] + 1, diagonal + differs}));
    }
  }
  return row.back();
}

// A part of a name, such as "delay" for "link_delay", is close however much is missing.
std::pair<std::size_t, std::size_t> distance(const std::string& word, const std::string& other) {
  const std::size_t edits = edit_distance(word, other);
  const bool is_part =
      std::min(word.size(), other.size()) > kClose &&
      (word.find(other) != std::string::npos || other.find(word) != std::string::npos);
  return {is_part ? std::min(edits, kClose) : edits, edits};
}

}  // namespace

std::string suggest(std::string_view word, const std::vector<std::string_view>& known,
                    std::string_view plural, std::string_view prefix) {
  if (known.empty()) return fmt::format("there are no {}", plural);
  const auto distance_to = [lower = lower_case(word)](std::string_view other) {
    return distance(lower, lower_case(other));
  };
  const std::string_view nearest = *std::ranges::min_element(known, {}, distance_to);
  if (distance_to(nearest).first <= kClose)
    return fmt::format("did you mean '{}{}'?", prefix, nearest);

  std::string list;
  for (const std::string_view other : known)
    list.append(list.empty() ? "" : ", ").append(prefix).append(other);
  return fmt::format("the nearest is '{}{}', and the {} are {}", prefix, nearest, plural, list);
}

}  // namespace nicasim
