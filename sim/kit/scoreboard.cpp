#include "sim/kit/scoreboard.h"

#include <fmt/core.h>

#include <algorithm>

namespace nicasim::kit {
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

void Scoreboard::expect(std::vector<Prediction> predictions) {
  for (Prediction& prediction : predictions) {
    const Route route = prediction.route;
    beats_in_flight_[route.out][route.traffic_class] += beats_in(prediction.frame.size());
    ++routes_[prediction.id][route];
    ++predicted_;
    queues_[route].push_back(std::move(prediction));
  }
}

// Of the routes with a frame of that id, the one that fits best.
std::optional<Route> Scoreboard::route_of(Direction direction, const Delivery& delivery) const {
  const auto found = routes_.find(delivery.id);
  if (found == routes_.end()) return {};
  const auto fit = [&](const auto& candidate) {
    const Route& route = candidate.first;
    return std::pair(route.out == direction, queues_.at(route).front().frame == delivery.frame);
  };
  return std::ranges::max_element(found->second, {}, fit)->first;
}

Prediction Scoreboard::take_oldest(const Route& route) {
  std::deque<Prediction>& queue = queues_.at(route);
  Prediction oldest = std::move(queue.front());
  queue.pop_front();
  auto& counts = routes_.at(oldest.id);
  if (--counts.at(route) == 0) counts.erase(route);
  if (counts.empty()) routes_.erase(oldest.id);
  beats_in_flight_[route.out][route.traffic_class] -= beats_in(oldest.frame.size());
  return oldest;
}

void Scoreboard::observe(Direction direction, const Delivery& delivery) {
  const auto report = [&](const std::string& what) {
    errors_.push_back(fmt::format("frame {:#x} on {} {}", delivery.id, name_of(direction), what));
  };
  if (!delivery.well_formed) report("has a hole, or changes its id");
  const auto found = route_of(direction, delivery);
  if (!found) return report("is unexpected, repeated or out of order");
  const Route& route = *found;
  if (route.out != direction) report("left by the wrong port");

  Prediction prediction = take_oldest(route);
  for (; prediction.id != delivery.id; prediction = take_oldest(route)) {
    lost_.push_back(prediction.id);
    ++lost_messages_[prediction.ring];
  }

  // A message that is lost before it is built takes no sequence number.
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
  for (const auto& [route, queue] : queues_) {
    for (const Prediction& prediction : queue) ids.push_back(prediction.id);
  }
  return ids;
}

}  // namespace nicasim::kit
