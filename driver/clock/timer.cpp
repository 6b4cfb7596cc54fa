#include "driver/clock/timer.h"

#include <linux/futex.h>
#include <pthread.h>
#include <sys/syscall.h>

#include "driver/clock/deadline.h"
#include "driver/clock/interpose.h"
#include "driver/clock/signal_mask.h"

namespace nicasim::clock {
namespace {

constexpr std::int64_t kNoExpiry = INT64_MAX;
// The thread stays this long after the last timer, so that a handler need not start it again.
constexpr std::int64_t kIdleThreadLife = abi::kNanosecondsPerSecond;

pthread_mutex_t timer_mutex = PTHREAD_MUTEX_INITIALIZER;
Timer* armed_timers = nullptr;
bool has_timer_thread = false;
std::atomic<std::uint32_t> armings = 0;  // the futex on which the thread sleeps

void lock_timers() {
  ::pthread_mutex_lock(&timer_mutex);
}

void unlock_timers() {
  ::pthread_mutex_unlock(&timer_mutex);
}

}  // namespace

TimerLock::TimerLock() : signals_(block_signals()) {
  ::pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state_);
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  ::pthread_once(&once, [] {
    static sigset_t forker_signals;
    const auto before_fork = [] {
      const sigset_t signals = block_signals();
      lock_timers();
      forker_signals = signals;
    };
    constexpr auto after_fork = [] {
      const sigset_t signals = forker_signals;
      unlock_timers();
      restore_signals(signals);
    };
    ::pthread_atfork(nullptr, nullptr, Timer::after_fork_in_child);
    ::pthread_atfork(before_fork, after_fork, after_fork);
  });
  lock_timers();
}

TimerLock::~TimerLock() {
  const int error = errno;
  unlock_timers();
  ::pthread_setcancelstate(cancel_state_, nullptr);
  restore_signals(signals_);
  errno = error;
}

bool Timer::arm(clockid_t clock, bool absolute, const itimerspec& setting) {
  disarm();
  const timespec& value = setting.it_value;
  const auto deadline = absolute ? Deadline::at(clock, &value) : Deadline::after(&value, clock);
  if (!deadline || abi::to_nanoseconds(value) == 0 || !is_finite(setting.it_interval)) return false;

  if (!has_timer_thread) {
    pthread_t thread{};
    if (::pthread_create(&thread, nullptr, watch_clock, nullptr) != 0) return false;
    ::pthread_detach(thread);
    has_timer_thread = true;
  }
  is_armed_ = true;
  due_ = deadline->elapsed_at_end();
  period_ = abi::to_nanoseconds(setting.it_interval);
  next_ = armed_timers;
  armed_timers = this;
  ++armings;
  NICASIM_STOCK(syscall)(SYS_futex, &armings, FUTEX_WAKE_PRIVATE, 1);
  return true;
}

void Timer::disarm() {
  if (!is_armed_) return;
  is_armed_ = false;
  Timer** link = &armed_timers;
  while (*link != this) link = &(*link)->next_;
  *link = next_;
}

itimerspec Timer::setting() const {
  if (!is_armed_) return {};
  return {to_timespec(period_), to_timespec(std::max<std::int64_t>(due_ - elapsed(), 1))};
}

// Returns the time until the next one.
std::int64_t Timer::expire_those_due() {
  const std::int64_t now = elapsed();
  std::int64_t soonest = kNoExpiry;
  for (Timer* timer = armed_timers; timer != nullptr; timer = timer->next_) {
    if (timer->due_ <= now) {
      const std::int64_t periods =
          timer->period_ == 0 ? 1 : (now - timer->due_) / timer->period_ + 1;
      timer->due_ += periods * timer->period_;
      if (timer->period_ == 0) timer->disarm();
      timer->expire(periods);
    }
    if (timer->is_armed_) soonest = std::min(soonest, timer->due_ - now);
  }
  return soonest;
}

// It starts under the lock, and so with signals blocked.
void* Timer::watch_clock(void* /*unused*/) {
  for (bool was_idle = false;;) {
    lock_timers();
    const std::int64_t left = expire_those_due();
    const std::uint32_t seen = armings;
    const bool ends = was_idle && left == kNoExpiry;
    if (ends) has_timer_thread = false;
    unlock_timers();
    if (ends) return nullptr;

    const timespec slice = to_timespec(
        left == kNoExpiry ? kIdleThreadLife : std::clamp(left, kShortestSlice, kLongestSlice));
    NICASIM_STOCK(syscall)(SYS_futex, &armings, FUTEX_WAIT_PRIVATE, seen, &slice);
    was_idle = left == kNoExpiry && armings == seen;
  }
}

void Timer::after_fork_in_child() {
  while (armed_timers != nullptr) armed_timers->disarm();
  has_timer_thread = false;
}

}  // namespace nicasim::clock
