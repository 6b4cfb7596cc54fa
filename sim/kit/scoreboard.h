// Holds the frames that leave an FPGA against those that the reference model predicts.
#pragma once

#include <array>
#include <deque>
#include <map>
#include <string>
#include <unordered_map>
#include <vector>

#include "sim/kit/reference.h"
#include "sim/kit/streams.h"

namespace nicasim::kit {

// A frame that is overtaken by a later one of its route counts as lost.
class Scoreboard {
 public:
  void expect(std::vector<Prediction> predictions);
  void observe(Direction direction, const Delivery& delivery);

  // The beats of the frames that have neither left nor been lost.
  std::size_t beats_in_flight(Direction out, unsigned traffic_class) const {
    return beats_in_flight_[out][traffic_class];
  }
  std::uint64_t predicted() const { return predicted_; }
  std::uint64_t delivered() const { return delivered_; }
  // The `sent` counters, as the frames that left would have them.
  const Counters& sent() const { return sent_; }

  // Wrong bytes, ids, ports or order.
  const std::vector<std::string>& errors() const { return errors_; }
  // The ids of the frames that were predicted and have not left.
  std::vector<std::uint32_t> missing() const;

 private:
  std::optional<Route> route_of(Direction direction, const Delivery& delivery) const;
  Prediction take_oldest(const Route& route);

  std::map<Route, std::deque<Prediction>> queues_;
  // An ikernel may send several frames with one id. These count them, by route.
  std::unordered_map<std::uint32_t, std::map<Route, std::size_t>> routes_;
  std::array<std::array<std::size_t, hw::card::kClasses>, 2> beats_in_flight_{};
  std::array<std::uint32_t, hw::card::kRings> lost_messages_{};
  std::vector<std::uint32_t> lost_;
  std::uint64_t predicted_ = 0;
  std::uint64_t delivered_ = 0;
  Counters sent_;
  std::vector<std::string> errors_;
};

}  // namespace nicasim::kit
