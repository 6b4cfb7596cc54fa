// The FPGA's Ethernet ports, beat by beat.
#pragma once

#include "sim/rtl/board.h"

namespace nicasim::fpga {

class BeatSource {
 public:
  virtual ~BeatSource() = default;
  // The first cycle in which there is a beat to pull, or kNever.
  virtual Cycle next_cycle() const = 0;
  // The beat is on the port from the next cycle, until the FPGA takes it.
  virtual void pull(Cycle now, Beat& beat) = 0;
};

class BeatSink {
 public:
  virtual ~BeatSink() = default;
  // Whether the port is ready in the next cycle. Skipped cycles do not ask, so the answer must not
  // depend on how often it was asked.
  virtual bool will_accept(Cycle now) = 0;
  virtual void push(Cycle now, const Beat& beat) = 0;
};

}  // namespace nicasim::fpga
