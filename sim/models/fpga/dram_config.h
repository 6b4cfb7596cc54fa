#pragma once

#include "sim/core/time.h"

namespace nicasim::fpga {

struct DramConfig {
  Time latency{120'000};  // from a request's turn on the bus to its response
  double gbps = 153.6;    // the peak of 64 bits of DDR4-2400
};

}  // namespace nicasim::fpga
