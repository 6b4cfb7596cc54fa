#include "sim/fabric/link.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace nicasim::fabric {
namespace {

constexpr std::size_t kPreambleBytes = 8;
constexpr std::size_t kFcsBytes = 4;
constexpr std::size_t kGapBytes = 12;
constexpr std::size_t kTaggedHeaderBytes = 18;

}  // namespace

Link::Link(Scheduler& scheduler, FrameNumbers& numbers, const LinkConfig& config)
    : numbers_(numbers),
      config_(config),
      random_(config.seed),
      arrival_alarm_(scheduler.make_alarm([this] { land_oldest(); })),
      resume_alarm_(scheduler.make_alarm([this] {
        if (!paused_ && on_resume_) on_resume_();
      })) {}

void Link::send(Frame frame, Time departure) {
  if (frame.id == 0) frame.id = numbers_.next();
  ++sent_;

  const Time start = std::max(departure, free_at_);
  const std::size_t wire_bytes =
      kPreambleBytes + std::max(frame.bytes.size(), kPaddedFrameBytes) + kFcsBytes;
  free_at_ = start + duration_of(wire_bytes + kGapBytes);

  const Time arrival = start + duration_of(wire_bytes) + config_.latency;
  if (flights_.empty()) arrival_alarm_->set(arrival);
  flights_.push_back({std::move(frame), arrival});
}

void Link::set_paused(bool paused) {
  // Through an alarm, so that the sender does not run inside the receiver's call.
  if (paused_ && !paused) resume_alarm_->set(Time{0});
  paused_ = paused;
}

Counters Link::counters() const {
  return {
      {"sent", sent_},       {"delivered", delivered_},     {"delivered_bytes", delivered_bytes_},
      {"drops.loss", lost_}, {"drops.too_long", too_long_}, {"in_flight", flights_.size()}};
}

Time Link::duration_of(std::size_t bytes) const {
  return Time(bytes * 8'000 / config_.gigabits_per_second);
}

Link::Fate Link::decide_fate(const Frame& frame) {
  if (frame.bytes.size() > config_.mtu + kTaggedHeaderBytes) {
    ++too_long_;
    return Fate::kTooLong;
  }
  // The standard fixes the engine's output but not a distribution's, and seeds should travel.
  if (config_.loss > 0 && std::ldexp(static_cast<double>(random_() >> 11), -53) < config_.loss) {
    ++lost_;
    return Fate::kLost;
  }
  ++delivered_;
  delivered_bytes_ += frame.bytes.size();
  return Fate::kDelivered;
}

void Link::land_oldest() {
  Flight flight = std::move(flights_.front());
  flights_.pop_front();
  if (!flights_.empty()) arrival_alarm_->set(flights_.front().arrival);

  const Fate fate = decide_fate(flight.frame);
  if (observer_) observer_(flight.frame, flight.arrival, fate);
  if (fate == Fate::kDelivered) sink_->receive(std::move(flight.frame));
}

}  // namespace nicasim::fabric
