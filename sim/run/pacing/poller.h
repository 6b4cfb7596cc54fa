#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <unordered_map>
#include <vector>

#include "driver/base/unique_fd.h"
#include "sim/core/scheduler.h"

namespace nicasim {

using WallClock = std::chrono::steady_clock;

// The descriptors that a live run watches. It must outlive its watches.
class Poller {
 public:
  Poller();

  std::unique_ptr<Watch> watch(int fd, Scheduler::Callback callback);
  bool empty() const { return callbacks_.empty(); }

  // These note which descriptors are ready, and run no callback.

  // Waits for one as long as `timeout`, or for ever.
  void poll(std::optional<WallClock::duration> timeout);
  // For a caller that is busy: it does not wait, and does nothing if the last look was recent.
  void poll_if_due(WallClock::time_point wall);
  // For a caller that is idle: it waits until `deadline`, or for ever.
  void sleep(std::optional<WallClock::time_point> deadline);

  bool has_ready() const { return !ready_.empty(); }
  void run_one_ready();

 private:
  class EpollWatch;

  UniqueFd epoll_;
  // Shared, so that a callback survives the destruction of its watch while it runs.
  std::unordered_map<std::uint64_t, std::shared_ptr<const Scheduler::Callback>> callbacks_;
  std::uint64_t next_id_ = 0;
  std::vector<std::uint64_t> ready_;
  WallClock::time_point next_poll_;
  bool last_sleep_was_short_ = false;
};

}  // namespace nicasim
