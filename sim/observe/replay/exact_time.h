#pragma once

#include <fmt/core.h>

#include <string>

#include "sim/core/time.h"

namespace nicasim::replay {

// Unlike format_time(), with every digit: it is for the user to find, or to pass to an option.
inline std::string exact_time(Time time) {
  constexpr std::int64_t kPerNanosecond = 1000;
  std::string text =
      fmt::format("{}.{:03}", time.count() / kPerNanosecond, time.count() % kPerNanosecond);
  text.erase(text.find_last_not_of('0') + 1);
  if (text.ends_with('.')) text.pop_back();
  return text + "ns";
}

}  // namespace nicasim::replay
