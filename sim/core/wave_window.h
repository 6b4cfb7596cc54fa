#pragma once

#include "sim/core/time.h"

namespace nicasim::fpga {

// The part of a run that a waveform shows, with both ends.
struct WaveWindow {
  Time from{0};
  Time to = Time::max();
};

}  // namespace nicasim::fpga
