#pragma once

#include <cstdint>
#include <memory>

#include "sim/core/counters.h"
#include "sim/core/frame.h"
#include "sim/core/scheduler.h"
#include "sim/core/transmitter.h"
#include "sim/run/interface/interface.h"

namespace nicasim::testbed {

// Joins a simulated cable to a real interface. The real side cannot be told to wait, so what it
// sends faster than the simulation runs is queued on `inward` up to a bound, then dropped and
// counted. While `inward` is paused, frames wait in the socket. If the link goes down, the
// scheduler's run ends with an exception.
class InterfacePort final : public FrameSink {
 public:
  InterfacePort(Scheduler& scheduler, Interface interface, Transmitter& inward);

  // Sends the frame out of the interface.
  void receive(Frame frame) override;

  // rx.sent = rx.delivered + rx.drops, and likewise for tx.
  Counters counters();

 private:
  void start_reading();
  void read_some();
  void pass_inward(Frame frame);

  Scheduler& scheduler_;
  Interface interface_;
  Transmitter& inward_;
  std::unique_ptr<Watch> frames_watch_;
  std::unique_ptr<Watch> changes_watch_;

  struct {
    std::uint64_t delivered, socket_full, queue_full, unknown_offload;
  } rx_{};
  struct {
    std::uint64_t delivered, too_long, refused;
  } tx_{};
};

}  // namespace nicasim::testbed
