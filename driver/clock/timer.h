// Timers on the process's clock. The kernel's would expire by the wall, so a thread watches the
// clock for them. It runs only while some timer is armed.
#pragma once

#include <csignal>
#include <cstdint>
#include <ctime>

namespace nicasim::clock {

// Guards all timers. It blocks signals, since a handler may set one.
class TimerLock {
 public:
  TimerLock();
  TimerLock(const TimerLock&) = delete;
  ~TimerLock();

 private:
  sigset_t signals_;
  int cancel_state_ = 0;
};

// Every use needs the lock. A timer must be disarmed before it is destroyed, and a forked child
// finds them all disarmed.
class Timer {
 public:
  Timer(const Timer&) = delete;

  // As timer_settime. Returns false, and leaves the timer disarmed, if the setting is for the
  // kernel to deal with: it disarms, is not finite, or is on a clock that is not simulated.
  bool arm(clockid_t clock, bool absolute, const itimerspec& setting);
  void disarm();

  bool is_armed() const { return is_armed_; }
  itimerspec setting() const;

 protected:
  constexpr Timer() = default;
  ~Timer() = default;

  std::int64_t elapsed_at_expiry() const { return due_; }

 private:
  friend class TimerLock;

  // The timer has already been disarmed, or moved to its next period.
  virtual void expire(std::uint64_t periods) = 0;

  static std::int64_t expire_those_due();
  static void* watch_clock(void* unused);
  static void after_fork_in_child();

  bool is_armed_ = false;
  std::int64_t due_ = 0;
  std::int64_t period_ = 0;
  Timer* next_ = nullptr;  // a list, so that a signal handler need not allocate
};

// A kernel timer that is set this far ahead never expires, but can carry a note in its interval.
inline constexpr time_t kParkedSeconds = time_t{1} << 30;

}  // namespace nicasim::clock
