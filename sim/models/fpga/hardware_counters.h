#pragma once

#include "sim/core/counters.h"

namespace nicasim::fpga {

class Bridge;

// Every counter of the shell and of the loaded slots, read over the register bus.
Counters read_hardware_counters(Bridge& bridge);

}  // namespace nicasim::fpga
