#pragma once

#include <chrono>
#include <cstdint>

#include "sim/core/time.h"

namespace nicasim::hca {

// docs/congestion.md explains each, and names the source of its default.
struct DcqcnConfig {
  bool enabled = true;

  // The receiver.
  Time cnp_interval = std::chrono::microseconds(4);
  std::uint8_t cnp_priority = 6;

  // The sender's estimate of the congestion.
  double initial_alpha = 1023.0 / 1024;
  double alpha_gain = 5.0 / 1024;
  Time alpha_period = std::chrono::microseconds(1);

  // Its way down.
  Time decrease_period = std::chrono::microseconds(4);
  double min_mbps = 1;
  bool clamp_target = false;

  // And up.
  Time increase_period = std::chrono::microseconds(300);
  std::uint64_t increase_bytes = std::uint64_t{32'767} * 64;
  std::uint32_t fast_recovery_steps = 1;
  double additive_mbps = 5;
  double hyper_mbps = 50;
};

}  // namespace nicasim::hca
