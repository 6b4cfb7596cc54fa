// The driver's part in `--clock sim`.
#pragma once

#include <chrono>

#include "driver/abi/clock_page.h"

namespace nicasim::verbs {

// Null unless programs see simulated time.
inline const abi::ClockService* simulated_clock() {
  return &nicasim_clock_service;
}

inline std::chrono::steady_clock::time_point wall_time() {
  if (simulated_clock() == nullptr) return std::chrono::steady_clock::now();
  return std::chrono::steady_clock::time_point(std::chrono::nanoseconds(abi::machine_clock()));
}

}  // namespace nicasim::verbs
