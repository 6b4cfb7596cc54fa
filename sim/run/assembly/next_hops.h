#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "sim/core/declared_counters.h"
#include "sim/core/scheduler.h"
#include "sim/core/transmitter.h"
#include "sim/wire/address.h"

namespace nicasim::testbed {

struct NextHopCounters {
  NICASIM_COUNTER(held, "held",
                  "RoCE packets that were still waiting at the end for the host's kernel to find "
                  "their next hop.");
  NICASIM_COUNTER(no_answer, "drops.no_answer",
                  "Packets that were dropped because no neighbour answered within 3 s.");
  NICASIM_COUNTER(queue_full, "drops.queue_full", "Packets that found 4,096 others waiting.");
};

// Addresses an adapter's frames to peers that the testbed does not know. It sits before the wire,
// and holds each frame marked kUnresolved until the host's kernel has found the next hop.
class NextHops final : public Transmitter {
 public:
  static constexpr wire::MacAddress kUnresolved{};

  // Gives nothing while the search, which the first call starts, goes on.
  using Lookup = std::function<std::optional<wire::MacAddress>(std::optional<std::uint16_t> vlan,
                                                               const wire::IpAddress& destination)>;

  NextHops(Scheduler& scheduler, Transmitter& wire, std::string host, Lookup lookup);

  Counters counters() const;
  void for_each_frame(const FrameVisitor& visit) const {
    for (const auto& [destination, search] : searches_) {
      for (const Frame& frame : search.frames) visit(frame);
    }
  }

  void send(Frame frame, Time departure) override;
  Time free_at() const override { return wire_.free_at(); }
  Time latency() const override { return wire_.latency(); }
  bool paused() const override { return wire_.paused(); }
  void on_resume(std::function<void()> callback) override { wire_.on_resume(std::move(callback)); }

 private:
  using WallClock = std::chrono::steady_clock;
  using Destination = std::pair<std::optional<std::uint16_t>, wire::IpAddress>;

  struct Known {
    wire::MacAddress mac;
    WallClock::time_point expiry;
  };
  struct Search {
    WallClock::time_point deadline;
    std::vector<Frame> frames;
  };

  std::optional<wire::MacAddress> find(const Destination& destination);
  void hold(const Destination& destination, Frame frame);
  void continue_searches();
  // Returns whether the search is over.
  bool settle(const Destination& destination, Search& search);
  void send_to(const wire::MacAddress& mac, Frame frame, Time departure);

  Scheduler& scheduler_;
  Transmitter& wire_;
  std::string host_;
  Lookup lookup_;
  std::unique_ptr<Alarm> retry_;

  std::map<Destination, Known> known_;
  std::map<Destination, Search> searches_;
  std::uint64_t held_ = 0;
  std::uint64_t unanswered_ = 0;
  std::uint64_t overflows_ = 0;
};

}  // namespace nicasim::testbed
