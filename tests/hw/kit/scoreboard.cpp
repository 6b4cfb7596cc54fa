#include "tests/hw/kit/scoreboard.h"

#include <fmt/core.h>

#include <algorithm>

namespace nicasim::hwtest {
namespace {

std::string hex_from(const Bytes& bytes, std::size_t offset) {
  std::string text;
  for (std::size_t i = offset; i < std::min(bytes.size(), offset + 8); ++i) {
    text += fmt::format(" {:02x}", bytes[i]);
  }
  return text;
}

std::string difference(const Bytes& actual, const Bytes& expected) {
  const std::size_t at =
      std::mismatch(actual.begin(), actual.end(), expected.begin(), expected.end()).first -
      actual.begin();
  return fmt::format("has {} bytes (expected {}), and from byte {}:{} (expected{})", actual.size(),
                     expected.size(), at, hex_from(actual, at), hex_from(expected, at));
}

}  // namespace

void Scoreboard::expect(std::uint32_t id, Prediction prediction) {
  const Route route = prediction.route;
  beats_in_flight_[route.out][route.traffic_class] += beats_in(prediction.frame.size());
  routes_.emplace(id, route);
  queues_[route].push_back({id, std::move(prediction)});
}

Scoreboard::Expected Scoreboard::take_oldest(const Route& route) {
  std::deque<Expected>& queue = queues_.at(route);
  Expected oldest = std::move(queue.front());
  queue.pop_front();
  routes_.erase(oldest.id);
  beats_in_flight_[route.out][route.traffic_class] -= beats_in(oldest.prediction.frame.size());
  return oldest;
}

void Scoreboard::observe(Direction direction, const Delivery& delivery) {
  const auto report = [&](const std::string& what) {
    errors_.push_back(fmt::format("frame {:#x} on {} {}", delivery.id, name_of(direction), what));
  };
  if (!delivery.well_formed) report("has a hole, or changes its id");
  const auto found = routes_.find(delivery.id);
  if (found == routes_.end()) return report("is unexpected, repeated or out of order");
  const Route route = found->second;
  if (route.out != direction) report("left by the wrong port");

  Expected expected = take_oldest(route);
  for (; expected.id != delivery.id; expected = take_oldest(route)) {
    lost_.push_back(expected.id);
    ++lost_messages_[expected.prediction.ring];
  }

  // A message that is lost before it is built takes no sequence number.
  Prediction& prediction = expected.prediction;
  if (prediction.ring != 0 && lost_messages_[prediction.ring] != 0) {
    prediction.message.psn -= lost_messages_[prediction.ring];
    prediction.frame = padded(encode(prediction.message));
  }
  if (delivery.frame != prediction.frame) report(difference(delivery.frame, prediction.frame));

  ++delivered_;
  const std::string name = fmt::format("{}.sent.class{}.", name_of(direction), route.traffic_class);
  ++sent_[name + "frames"];
  sent_[name + "bytes"] += delivery.frame.size();
}

std::vector<std::uint32_t> Scoreboard::missing() const {
  std::vector<std::uint32_t> ids = lost_;
  for (const auto& [id, route] : routes_) ids.push_back(id);
  return ids;
}

}  // namespace nicasim::hwtest
