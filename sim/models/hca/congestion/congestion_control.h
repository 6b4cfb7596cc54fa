// The seam for congestion control. An algorithm decides when each packet of one queue pair may
// leave.
#pragma once

#include <cstddef>
#include <memory>

#include "sim/core/time.h"
#include "sim/models/hca/bus/config.h"

namespace nicasim::hca {

// One lives from a queue pair's first CNP until it has recovered, so that a queue pair which meets
// no congestion costs nothing. Times never go back.
class CongestionControl {
 public:
  virtual ~CongestionControl() = default;

  // Each CNP after the first.
  virtual void receive_cnp(Time now) = 0;
  // A packet has left.
  virtual void charge(Time now, std::size_t wire_bytes) = 0;
  // `now` if a packet may leave, or else when to ask again.
  virtual Time next_chance(Time now) = 0;
  // It is back at the line's rate, and has no more to do.
  virtual bool has_recovered(Time now) = 0;
};

// The configured algorithm, for a first CNP that arrives at `now`. `config` must outlive it.
std::unique_ptr<CongestionControl> make_congestion_control(const HcaConfig& config, Time now);

}  // namespace nicasim::hca
