#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>

#include "sim/core/time.h"

namespace nicasim::fabric {

struct LinkConfig {
  std::uint64_t gigabits_per_second = 100;
  Time latency = std::chrono::nanoseconds(500);
  std::size_t mtu = 9000;  // the largest payload, not counting the Ethernet header and a VLAN tag
  double loss = 0;         // the probability of losing each frame
  std::uint64_t seed = 1;
};

}  // namespace nicasim::fabric
