#pragma once

#include <cstdint>
#include <memory>

#include "sim/core/declared_counters.h"
#include "sim/core/frame.h"
#include "sim/core/scheduler.h"
#include "sim/core/transmitter.h"
#include "sim/run/interface/interface.h"

namespace nicasim::testbed {

struct InterfaceRxCounters {
  NICASIM_COUNTER(sent, "rx.sent",
                  "Frames that arrived at the interface. This is `rx.delivered` plus `rx.drops`.");
  NICASIM_COUNTER(delivered, "rx.delivered", "Frames that entered the simulation.");
  NICASIM_COUNTER(
      socket_full, "rx.drops.socket_full",
      "Frames that found the socket's buffer full, because the peer outran the simulation.");
  NICASIM_COUNTER(queue_full, "rx.drops.queue_full",
                  "Frames that found the link's queue of 25 MB full, for the same reason.");
  NICASIM_COUNTER(unknown_offload, "rx.drops.unknown_offload",
                  "Frames that the kernel had merged and that are not plain TCP or UDP, such as "
                  "those of a tunnel. Run `ethtool -K IFACE gro off`.");
};

struct InterfaceTxCounters {
  NICASIM_COUNTER(sent, "tx.sent",
                  "Frames that left the simulation. This is `tx.delivered` plus `tx.drops`.");
  NICASIM_COUNTER(delivered, "tx.delivered", "Frames that the interface took.");
  NICASIM_COUNTER(too_long, "tx.drops.too_long",
                  "Frames that were longer than the interface's MTU.");
  NICASIM_COUNTER(
      refused, "tx.drops.refused",
      "Frames that the interface refused, because its queue was full or it was going down.");
};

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

  InterfaceRxCounters rx_;
  InterfaceTxCounters tx_;
};

}  // namespace nicasim::testbed
