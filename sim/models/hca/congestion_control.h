// A queue pair's part in DCQCN: it answers marked packets with CNPs, and slows down for its peer's.
#pragma once

#include <memory>

#include "sim/models/hca/device.h"
#include "sim/models/hca/rate_limiter.h"

namespace nicasim::hca {

class CongestionControl {
 public:
  CongestionControl(Device& device, QueuePair& qp) : device_(device), qp_(qp) {}
  CongestionControl(const CongestionControl&) = delete;

  // A packet that a switch has marked.
  void receive_marked(const IncomingPacket& packet);
  void receive_notice();

  // Only acknowledgements may leave for now.
  bool holds_back() { return limit_ && must_wait(); }
  // Gives the queue pair a turn when that may have changed. Only while holds_back().
  void activate_later();
  void charge(const OutgoingPacket& packet) {
    if (limit_) charge_limit(packet);
  }

 private:
  // From the first CNP until the rate has recovered.
  struct Limit {
    RateLimiter rate;
    std::unique_ptr<Alarm> alarm;
  };

  bool must_wait();
  void charge_limit(const OutgoingPacket& packet);

  Device& device_;
  QueuePair& qp_;
  std::unique_ptr<Limit> limit_;
  Time next_notice_{};  // at the earliest
};

}  // namespace nicasim::hca
