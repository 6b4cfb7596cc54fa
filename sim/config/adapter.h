#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>

#include "sim/core/time.h"

namespace nicasim::hca {

inline constexpr std::uint32_t kPortGbps = 100;

struct Timing {
  Time doorbell = std::chrono::nanoseconds(100);      // from a post until the adapter knows of it
  Time pcie_latency = std::chrono::nanoseconds(200);  // one way
  double pcie_gbps = 126;                             // in each direction
  Time per_packet = std::chrono::nanoseconds(5);      // the least time between RoCE packets sent
  Time settle = std::chrono::microseconds(2);         // how long a doorbell holds back a command

  Time pcie_transfer(std::size_t bytes) const {
    return Time(static_cast<Time::rep>(static_cast<double>(bytes) * 8000 / pcie_gbps));
  }
};

}  // namespace nicasim::hca
