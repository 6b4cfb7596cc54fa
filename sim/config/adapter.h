#pragma once

#include <cstddef>
#include <cstdint>

#include "sim/config/parameter.h"
#include "sim/core/time.h"

namespace nicasim::hca {

inline constexpr std::uint32_t kPortGbps = 100;

struct Timing {
  NICASIM_PARAMETER(
      Time, doorbell, 100ns, "hca.doorbell", param::delay(),
      "The time from when a program posts a work request until the adapter knows of it.");
  NICASIM_PARAMETER(Time, pcie_latency, 200ns, "hca.pcie_latency", param::delay(),
                    "The one-way latency of PCIe.");
  NICASIM_PARAMETER(double, pcie_gbps, 126, "hca.pcie_gbps", param::gbps(0.001, 1e6),
                    "The bandwidth of PCIe in each direction.");
  NICASIM_PARAMETER(Time, per_packet, 5ns, "hca.per_packet", param::delay(),
                    "The shortest time between two RoCE packets that the adapter sends.");
  Time settle = 2us;  // how long a doorbell holds back a command

  Time pcie_transfer(std::size_t bytes) const {
    return Time(static_cast<Time::rep>(static_cast<double>(bytes) * 8000 / pcie_gbps));
  }
};

}  // namespace nicasim::hca
