// The links between an adapter and its FPGA, on the same card.
#pragma once

#include <chrono>

#include "sim/models/fabric/link.h"

namespace nicasim::testbed {

inline constexpr Time kCardLatency = std::chrono::nanoseconds(100);
inline constexpr fabric::LinkConfig kToFpga{.latency = kCardLatency};
// A ring message is longer than the datagram it came from, so keeping up with the network takes a
// faster link to the host.
inline constexpr fabric::LinkConfig kToHost{.gigabits_per_second = 128, .latency = kCardLatency};

}  // namespace nicasim::testbed
