#pragma once

#include <bitset>
#include <chrono>
#include <cstdint>

#include "sim/core/time.h"
#include "sim/wire/priority.h"

namespace nicasim::fabric {

// docs/network.md gives the source of each default.
struct SwitchConfig {
  std::uint64_t buffer_bytes = 32 << 20;  // shared; the headroom for PFC comes on top
  Time latency = std::chrono::nanoseconds(300);

  std::bitset<wire::kPriorities> lossless = 0xff;
  // How much of the free buffer one priority of one port may hold before it is paused.
  double pfc_share = 0.125;

  // The chance of a mark grows from 0 at the least queue to `ecn_probability` at the most, and is 1
  // beyond.
  bool ecn = true;
  std::uint64_t ecn_min_bytes = 5'000;
  std::uint64_t ecn_max_bytes = 200'000;
  double ecn_probability = 0.01;
};

}  // namespace nicasim::fabric
