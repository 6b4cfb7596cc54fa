// Replaces the C library's clocks, and the waits that take a deadline read from one of them.

#include <pthread.h>
#include <semaphore.h>
#include <sys/time.h>
#include <sys/timerfd.h>

#include <optional>

#include "driver/clock/interpose.h"
#include "driver/clock/process_time.h"

namespace {

using nicasim::abi::kNanosecondsPerSecond;
using nicasim::clock::elapsed;
using nicasim::clock::page;

timespec to_timespec(std::int64_t nanoseconds) {
  return {nanoseconds / kNanosecondsPerSecond, nanoseconds % kNanosecondsPerSecond};
}

// What a simulated clock read when the testbed started. Nothing for one that stays the machine's.
std::optional<std::int64_t> start_of(clockid_t clock) {
  if (page() == nullptr) return {};
  switch (clock) {
    case CLOCK_MONOTONIC:
    case CLOCK_MONOTONIC_COARSE:
    case CLOCK_MONOTONIC_RAW:
      return page()->start;
    case CLOCK_REALTIME:
    case CLOCK_REALTIME_COARSE:
      return page()->start_of_day;
    default:
      return {};
  }
}

// The kernel does the waiting, so a deadline moves by as much as our clock lags behind its own.
class OnTheWall {
 public:
  explicit OnTheWall(const timespec* deadline, clockid_t clock = CLOCK_MONOTONIC)
      : deadline_(deadline) {
    constexpr time_t kNever = time_t{1} << 32;
    if (deadline == nullptr || !start_of(clock) || deadline->tv_sec <= 0 ||
        deadline->tv_sec >= kNever || deadline->tv_nsec < 0 ||
        deadline->tv_nsec >= kNanosecondsPerSecond) {
      return;
    }
    const std::int64_t now = page()->start + elapsed();
    moved_ = to_timespec(nicasim::abi::to_nanoseconds(*deadline) +
                         (nicasim::abi::machine_clock() - now));
    deadline_ = &moved_;
  }
  OnTheWall(const OnTheWall&) = delete;

  const timespec* get() const { return deadline_; }

 private:
  const timespec* deadline_;
  timespec moved_{};
};

}  // namespace

NICASIM_EXPORT int clock_gettime(clockid_t clock, timespec* time) noexcept {
  const auto start = start_of(clock);
  // Not by way of dlsym, which allocates: some allocators read the clock.
  if (!start) return static_cast<int>(::syscall(SYS_clock_gettime, clock, time));
  *time = to_timespec(*start + elapsed());
  return 0;
}

// Under another name, because the C library declares that `time` is never null, yet allows it.
NICASIM_EXPORT int time_of_day(timeval* time, struct timezone* zone) __asm__("gettimeofday");
int time_of_day(timeval* time, struct timezone* zone) {
  timespec now{};
  clock_gettime(CLOCK_REALTIME, &now);
  if (time != nullptr) *time = {now.tv_sec, now.tv_nsec / 1000};
  if (zone != nullptr) *zone = {};
  return 0;
}

NICASIM_EXPORT time_t time(time_t* copy) noexcept {
  timespec now{};
  clock_gettime(CLOCK_REALTIME, &now);
  if (copy != nullptr) *copy = now.tv_sec;
  return now.tv_sec;
}

NICASIM_EXPORT int timespec_get(timespec* time, int base) noexcept {
  return base == TIME_UTC && clock_gettime(CLOCK_REALTIME, time) == 0 ? base : 0;
}

NICASIM_EXPORT int clock_nanosleep(clockid_t clock, int flags, const timespec* time,
                                   timespec* left) {
  const auto stock = NICASIM_STOCK(clock_nanosleep);
  if ((flags & TIMER_ABSTIME) == 0) return stock(clock, flags, time, left);
  return stock(clock, flags, OnTheWall(time, clock).get(), left);
}

NICASIM_EXPORT int pthread_cond_timedwait(pthread_cond_t* condition, pthread_mutex_t* mutex,
                                          const timespec* deadline) {
  return NICASIM_STOCK(pthread_cond_timedwait)(condition, mutex, OnTheWall(deadline).get());
}

NICASIM_EXPORT int pthread_cond_clockwait(pthread_cond_t* condition, pthread_mutex_t* mutex,
                                          clockid_t clock, const timespec* deadline) {
  return NICASIM_STOCK(pthread_cond_clockwait)(condition, mutex, clock, OnTheWall(deadline).get());
}

NICASIM_EXPORT int pthread_mutex_timedlock(pthread_mutex_t* mutex,
                                           const timespec* deadline) noexcept {
  return NICASIM_STOCK(pthread_mutex_timedlock)(mutex, OnTheWall(deadline).get());
}

NICASIM_EXPORT int pthread_mutex_clocklock(pthread_mutex_t* mutex, clockid_t clock,
                                           const timespec* deadline) noexcept {
  return NICASIM_STOCK(pthread_mutex_clocklock)(mutex, clock, OnTheWall(deadline).get());
}

NICASIM_EXPORT int sem_timedwait(sem_t* semaphore, const timespec* deadline) {
  return NICASIM_STOCK(sem_timedwait)(semaphore, OnTheWall(deadline).get());
}

NICASIM_EXPORT int sem_clockwait(sem_t* semaphore, clockid_t clock, const timespec* deadline) {
  return NICASIM_STOCK(sem_clockwait)(semaphore, clock, OnTheWall(deadline).get());
}

NICASIM_EXPORT int timerfd_settime(int timer, int flags, const itimerspec* setting,
                                   itimerspec* before) noexcept {
  const auto stock = NICASIM_STOCK(timerfd_settime);
  if ((flags & TFD_TIMER_ABSTIME) == 0) return stock(timer, flags, setting, before);
  const itimerspec moved{setting->it_interval, *OnTheWall(&setting->it_value).get()};
  return stock(timer, flags, &moved, before);
}
