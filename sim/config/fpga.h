#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "sim/core/time.h"

namespace nicasim::fpga {

struct DramConfig {
  Time latency{120'000};  // from a request's turn on the bus to its response
  double gbps = 153.6;    // the peak of 64 bits of DDR4-2400
};

struct FpgaConfig {
  std::vector<std::string> ikernels;  // names or plug-in paths; empty means all that ship
  Time clock_period{3200};
  DramConfig dram;
  bool skip_idle = true;
  double stall_probability = 0;  // random back-pressure on both outputs, per cycle
  std::uint64_t seed = 1;
};

}  // namespace nicasim::fpga
