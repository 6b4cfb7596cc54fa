#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <utility>

#include "sim/core/scheduler.h"

namespace nicasim {

// Events in the order of their times. At one time, those with a precedence come first, and the
// others follow in the order in which they were queued.
class EventQueue {
 public:
  class Event;

  bool empty() const { return events_.empty(); }
  std::size_t size() const { return events_.size(); }
  Event& front() const { return *events_.begin()->second; }
  Time next_time() const { return empty() ? Time::max() : events_.begin()->first.first; }

  template <typename Visit>
  void for_each(Visit visit) const {
    for (const auto& [place, event] : events_) visit(*event);
  }

 private:
  using Map = std::map<std::pair<Time, std::uint64_t>, Event*>;

  Map events_;
  std::uint64_t serial_ = std::uint64_t{1} << 32;  // after every precedence
};

// It is in at most one queue at a time. A subclass's set() chooses which.
class EventQueue::Event : public Alarm {
 public:
  explicit Event(Scheduler::Callback callback, std::optional<std::uint32_t> precedence = {})
      : callback_(std::make_shared<Scheduler::Callback>(std::move(callback))),
        precedence_(precedence) {}
  ~Event() override { cancel(); }

  bool pending() const final { return queue_ != nullptr; }

  void cancel() final {
    if (pending()) spare_node_ = std::exchange(queue_, nullptr)->events_.extract(position_);
  }

  void enqueue(EventQueue& queue, Time when) {
    cancel();
    const Map::key_type key{when, precedence_ ? *precedence_ : queue.serial_++};
    if (spare_node_) {
      spare_node_.key() = key;
      position_ = queue.events_.insert(std::move(spare_node_)).position;
    } else {
      position_ = queue.events_.emplace(key, this).first;
    }
    queue_ = &queue;
  }

  void fire() {
    cancel();
    const auto callback = callback_;  // which may destroy this event
    (*callback)();
  }

 private:
  std::shared_ptr<const Scheduler::Callback> callback_;
  std::optional<std::uint32_t> precedence_;
  EventQueue* queue_ = nullptr;
  Map::iterator position_;
  Map::node_type spare_node_;  // saves an allocation per setting
};

}  // namespace nicasim
