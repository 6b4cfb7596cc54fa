// Replaces alarm, ualarm and the real-time interval timer, which are one timer.

#include <sys/time.h>
#include <unistd.h>

#include "driver/clock/deadline.h"
#include "driver/clock/interpose.h"
#include "driver/clock/timer.h"

namespace nicasim::clock {
namespace {

class Alarm final : public Timer {
 public:
  // An alarm outlives exec, so the kernel's timer keeps its time for the next program.
  void park() const {
    itimerval note{};
    if (is_armed()) note = {to_timeval(elapsed_at_expiry()), {2 * kParkedSeconds, 0}};
    NICASIM_STOCK(setitimer)(ITIMER_REAL, &note, nullptr);
  }

 private:
  void expire(std::uint64_t /*periods*/) override {
    park();
    ::kill(::getpid(), SIGALRM);
  }
};

constinit Alarm process_alarm;

[[gnu::constructor]] void resume_parked_alarm() {
  itimerval note{};
  NICASIM_STOCK(getitimer)(ITIMER_REAL, &note);
  if (note.it_value.tv_sec <= kParkedSeconds || note.it_value.tv_sec > 2 * kParkedSeconds ||
      note.it_interval.tv_sec + note.it_interval.tv_usec == 0 || page() == nullptr) {
    return;
  }
  const std::int64_t due = page()->start + abi::to_nanoseconds(to_timespec(note.it_interval));
  const TimerLock lock;
  process_alarm.arm(CLOCK_MONOTONIC, true, {.it_value = to_timespec(due)});
}

int read_alarm(itimerval* setting) {
  if (!process_alarm.is_armed()) return NICASIM_STOCK(getitimer)(ITIMER_REAL, setting);
  const itimerspec ours = process_alarm.setting();
  *setting = {to_timeval(abi::to_nanoseconds(ours.it_interval)),
              to_timeval(abi::to_nanoseconds(ours.it_value))};
  return 0;
}

}  // namespace

NICASIM_EXPORT int getitimer(int which, itimerval* setting) noexcept {
  if (which != ITIMER_REAL) return NICASIM_STOCK(getitimer)(which, setting);
  const TimerLock lock;
  return read_alarm(setting);
}

NICASIM_EXPORT int setitimer(int which, const itimerval* setting, itimerval* before) noexcept {
  const auto stock = NICASIM_STOCK(setitimer);
  if (which != ITIMER_REAL) return stock(which, setting, before);
  const itimerval wanted = setting != nullptr ? *setting : itimerval{};
  const TimerLock lock;
  if (before != nullptr) read_alarm(before);
  if (!process_alarm.arm(CLOCK_MONOTONIC, false,
                         {to_timespec(wanted.it_interval), to_timespec(wanted.it_value)})) {
    return stock(which, &wanted, nullptr);
  }
  process_alarm.park();
  return 0;
}

NICASIM_EXPORT unsigned alarm(unsigned seconds) noexcept {
  const itimerval setting{.it_value = {seconds, 0}};
  itimerval before{};
  setitimer(ITIMER_REAL, &setting, &before);
  // To the nearest second, but only no alarm gives 0.
  const auto [left, microseconds] = before.it_value;
  return static_cast<unsigned>(left) + (microseconds >= (left == 0 ? 1 : 500'000) ? 1 : 0);
}

NICASIM_EXPORT useconds_t ualarm(useconds_t first, useconds_t period) noexcept {
  const itimerval setting{{0, period}, {0, first}};
  itimerval before{};
  if (setitimer(ITIMER_REAL, &setting, &before) != 0) return -1;
  return before.it_value.tv_sec * 1'000'000 + before.it_value.tv_usec;
}

}  // namespace nicasim::clock
