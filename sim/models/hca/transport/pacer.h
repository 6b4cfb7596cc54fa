// Joins a queue pair to congestion control. It answers marked packets with CNPs, and after its
// peer's CNPs holds packets back for as long as the algorithm says.
#pragma once

#include <memory>

#include "sim/models/hca/congestion/congestion_control.h"
#include "sim/models/hca/transport/packet_engine.h"

namespace nicasim::hca {

class Pacer {
 public:
  Pacer(PacketEngine& engine, PacketQp& qp) : engine_(engine), qp_(qp) {}
  Pacer(const Pacer&) = delete;

  // A packet that a switch has marked.
  void receive_marked(const IncomingPacket& packet);
  void receive_cnp();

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
    std::unique_ptr<CongestionControl> rate;
    std::unique_ptr<Alarm> alarm;
  };

  bool must_wait();
  void charge_limit(const OutgoingPacket& packet);

  PacketEngine& engine_;
  PacketQp& qp_;
  std::unique_ptr<Limit> limit_;
  Time next_cnp_{};  // at the earliest
};

}  // namespace nicasim::hca
