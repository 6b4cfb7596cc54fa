// Replaces the timers of timer_create. The kernel's timer stays disarmed until it is to notify.

#include <climits>
#include <ctime>
#include <map>

#include "driver/clock/interpose.h"
#include "driver/clock/process_time.h"
#include "driver/clock/timer.h"

namespace nicasim::clock {
namespace {

class PosixTimer final : public Timer {
 public:
  timer_t id{};
  clockid_t clock = CLOCK_MONOTONIC;
  int signal = 0;
  std::uint64_t overruns = 0;

 private:
  void expire(std::uint64_t periods) override {
    sigset_t pending;
    const bool is_pending =
        signal != 0 && ::sigpending(&pending) == 0 && ::sigismember(&pending, signal) == 1;
    overruns = is_pending && has_expired_ ? overruns + periods : periods - 1;
    has_expired_ = is_armed();
    const itimerspec at_once{.it_value = {0, 1}};
    NICASIM_STOCK(timer_settime)(id, 0, &at_once, nullptr);
  }

  bool has_expired_ = false;  // in an earlier period
};

// Never destroyed, since the timers' thread runs until the very end.
std::map<timer_t, PosixTimer>& posix_timers() {
  static auto& timers = *new std::map<timer_t, PosixTimer>;
  return timers;
}

PosixTimer* find_posix_timer(timer_t id) {
  const auto found = posix_timers().find(id);
  return found != posix_timers().end() ? &found->second : nullptr;
}

void forget_posix_timer(timer_t id) {
  if (PosixTimer* const timer = find_posix_timer(id)) timer->disarm();
  posix_timers().erase(id);
}

int read_posix_timer(timer_t id, itimerspec* setting) {
  const PosixTimer* const timer = find_posix_timer(id);
  if (timer == nullptr || !timer->is_armed()) return NICASIM_STOCK(timer_gettime)(id, setting);
  *setting = timer->setting();
  return 0;
}

}  // namespace

NICASIM_EXPORT int timer_create(clockid_t clock, sigevent* event, timer_t* id) noexcept {
  if (NICASIM_STOCK(timer_create)(clock, event, id) != 0) return -1;
  const TimerLock lock;
  try {
    forget_posix_timer(*id);  // a parent's, from before a fork
    PosixTimer& timer = posix_timers()[*id];
    timer.id = *id;
    timer.clock = clock;
    if (event == nullptr) timer.signal = SIGALRM;
    if (event != nullptr && event->sigev_notify == SIGEV_SIGNAL) timer.signal = event->sigev_signo;
    return 0;
  } catch (const std::bad_alloc&) {
    NICASIM_STOCK(timer_delete)(*id);
    errno = ENOMEM;
    return -1;
  }
}

NICASIM_EXPORT int timer_delete(timer_t id) noexcept {
  const TimerLock lock;
  forget_posix_timer(id);
  return NICASIM_STOCK(timer_delete)(id);
}

NICASIM_EXPORT int timer_settime(timer_t id, int flags, const itimerspec* setting,
                                 itimerspec* before) noexcept {
  const auto stock = NICASIM_STOCK(timer_settime);
  const TimerLock lock;
  PosixTimer* const timer = find_posix_timer(id);
  if (timer == nullptr || setting == nullptr) return stock(id, flags, setting, before);

  const itimerspec wanted = *setting;
  if (before != nullptr) read_posix_timer(id, before);
  timer->overruns = 0;
  const itimerspec disarmed{};
  const bool is_ours = timer->arm(timer->clock, (flags & TIMER_ABSTIME) != 0, wanted);
  return stock(id, flags, is_ours ? &disarmed : &wanted, nullptr);
}

NICASIM_EXPORT int timer_gettime(timer_t id, itimerspec* setting) noexcept {
  const TimerLock lock;
  return read_posix_timer(id, setting);
}

NICASIM_EXPORT int timer_getoverrun(timer_t id) noexcept {
  const TimerLock lock;
  const PosixTimer* const timer = find_posix_timer(id);
  if (timer == nullptr || !timer->is_armed()) return NICASIM_STOCK(timer_getoverrun)(id);
  return static_cast<int>(std::min<std::uint64_t>(timer->overruns, INT_MAX));
}

}  // namespace nicasim::clock
