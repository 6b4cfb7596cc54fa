#pragma once

#include <cstdint>
#include <functional>
#include <memory>

#include "sim/core/scheduler.h"

namespace nicasim {

class Timekeeper;

enum class Pacing {
  kWall,      // timeouts follow the wall clock, as make_timeout describes
  kRealTime,  // and while nothing has work, so does the time: for a run with a real peer
  kNone,      // timeouts are ordinary alarms, so a run without descriptors repeats exactly
};

// The SystemC kernel keeps the time, and epoll brings in the outside world. Alarms set for the
// same time run in the order they were set. The scheduler must outlive its alarms and watches.
//
// An exception from a callback ends the run call and reaches its caller; the scheduler can then
// run again. Callbacks must not call the run functions.
class SystemcScheduler final : public Scheduler {
 public:
  // With a timekeeper, which must outlive the scheduler, no timeout fires early.
  explicit SystemcScheduler(Pacing pacing = Pacing::kWall, Timekeeper* keeper = nullptr);
  ~SystemcScheduler() override;

  Time now() const override;
  std::unique_ptr<Alarm> make_alarm(Callback callback) override;
  std::unique_ptr<Alarm> make_timer(Callback callback) override;
  // When nothing else is pending, the wait is paced by the wall clock. Beside busy hardware the
  // callback runs early, once the duration has passed on the wall and no awaited packet is in
  // flight.
  std::unique_ptr<Alarm> make_timeout(Callback callback, Awaited awaited = {}) override;
  // Asked only when a timeout is overdue. Without it, no packet counts as in flight.
  void find_packets_with(std::function<PacketsInFlight()> census);
  void follow_wall_clock() override;
  std::unique_ptr<Watch> watch(int fd, Callback callback) override;

  // An alarm that runs before the ordinary ones of its time, in the order of `precedence`, which no
  // other may have. When it was set makes no difference.
  std::unique_ptr<Alarm> make_leading_alarm(std::uint32_t precedence, Callback callback);

  // Runs until `done`, which is asked first and after every callback. Sleeps while there is
  // nothing to do. Returns false if nothing is left that could make `done` true.
  bool run_until(const std::function<bool()>& done);

  // Runs until quiet().
  void run_until_quiet();

  // No hardware has work. Timeouts may still be pending.
  bool quiet() const;

  // When hardware next has work, or Time::max().
  Time next_work() const;

  // The part of now() that has been added while asleep.
  Time time_slept() const;

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace nicasim
