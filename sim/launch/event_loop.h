#pragma once

#include <sys/types.h>

#include <chrono>
#include <functional>
#include <map>
#include <optional>
#include <set>

#include "sim/launch/signals.h"

namespace nicasim::testbed {

// Waits for descriptors, signals and children at once. It has no threads and no kernel state of
// its own, so its process may fork freely.
class EventLoop {
 public:
  using Clock = std::chrono::steady_clock;
  using Condition = std::function<bool()>;

  EventLoop();

  // The callback runs while `fd` is readable or hung up, and may unwatch it.
  void watch(int fd, std::function<void()> callback) { watches_[fd] = std::move(callback); }
  void unwatch(int fd) { watches_.erase(fd); }
  // The callback gets the child's wait status.
  void on_exit(pid_t child, std::function<void(int)> callback) {
    exits_[child] = std::move(callback);
  }
  void on_signal(std::function<void(int)> callback) { on_signal_ = std::move(callback); }

  // Handles events until `done`. Returns false if the deadline came first.
  bool wait_until(const Condition& done, Clock::time_point deadline = Clock::time_point::max());
  // The same for a condition that no event announces. It is asked every kPollInterval.
  bool poll_until(const Condition& done, Clock::time_point deadline);
  static constexpr std::chrono::milliseconds kPollInterval{5};

  // Sends SIGTERM to every process below this one but the spared trees, and later SIGKILL.
  // Another signal to this process cuts the wait short.
  void end_descendants(const std::set<pid_t>& spared);

 private:
  void handle_signals();

  Signals signals_;
  std::map<int, std::function<void()>> watches_;
  std::map<pid_t, std::function<void(int)>> exits_;
  std::function<void(int)> on_signal_;
  Clock::time_point last_signal_;
};

}  // namespace nicasim::testbed
