// Replaces the timed waits on condition variables. One that is signalled between two slices has no
// waiter, so signals are also counted here, and a changed count ends the wait.

#include <pthread.h>
#include <threads.h>

#include <array>

#include "driver/clock/deadline.h"
#include "driver/clock/interpose.h"

namespace nicasim::clock {
namespace {

// The C library keeps a condition's attributes in these bits, and has no call that reads them.
constexpr unsigned kIsShared = 1;
constexpr unsigned kIsMonotonic = 2;

bool has_attribute(pthread_cond_t* condition, unsigned bit) {
  return (std::atomic_ref(condition->__data.__wrefs).load() & bit) != 0;
}

// Conditions that share a count wake each other's waiters spuriously, which POSIX allows.
std::atomic<unsigned>& signal_count(const void* condition) {
  static constinit std::array<std::atomic<unsigned>, 4093> counts{};
  return counts[reinterpret_cast<std::uintptr_t>(condition) % counts.size()];
}

}  // namespace

NICASIM_EXPORT int pthread_cond_signal(pthread_cond_t* condition) noexcept {
  ++signal_count(condition);
  return NICASIM_STOCK(pthread_cond_signal)(condition);
}

NICASIM_EXPORT int pthread_cond_broadcast(pthread_cond_t* condition) noexcept {
  ++signal_count(condition);
  return NICASIM_STOCK(pthread_cond_broadcast)(condition);
}

NICASIM_EXPORT int pthread_cond_clockwait(pthread_cond_t* condition, pthread_mutex_t* mutex,
                                          clockid_t clock, const timespec* time) {
  const auto stock = NICASIM_STOCK(pthread_cond_clockwait);
  const auto deadline = Deadline::at(clock, time);
  if (!deadline) return stock(condition, mutex, clock, time);

  // Another process's signals are not counted, so the caller must look after every slice.
  const bool is_shared = has_attribute(condition, kIsShared);
  const unsigned signals = signal_count(condition);
  const auto wait = [&](std::int64_t slice) {
    const timespec end = on_the_wall(clock, slice);
    const int result = stock(condition, mutex, clock, &end);
    const bool may_have_missed = is_shared || signal_count(condition) != signals;
    return result == ETIMEDOUT && may_have_missed && deadline->left() != 0 ? 0 : result;
  };
  return deadline->wait_in_slices(wait, returns(ETIMEDOUT), kLongestSlice);
}

NICASIM_EXPORT int pthread_cond_timedwait(pthread_cond_t* condition, pthread_mutex_t* mutex,
                                          const timespec* time) {
  const clockid_t clock = has_attribute(condition, kIsMonotonic) ? CLOCK_MONOTONIC : CLOCK_REALTIME;
  return pthread_cond_clockwait(condition, mutex, clock, time);
}

NICASIM_EXPORT int cnd_signal(cnd_t* condition) {
  ++signal_count(condition);
  return NICASIM_STOCK(cnd_signal)(condition);
}

NICASIM_EXPORT int cnd_broadcast(cnd_t* condition) {
  ++signal_count(condition);
  return NICASIM_STOCK(cnd_broadcast)(condition);
}

// In the C library, C11's types are those of POSIX.
NICASIM_EXPORT int cnd_timedwait(cnd_t* condition, mtx_t* mutex, const timespec* time) {
  const int result = pthread_cond_timedwait(reinterpret_cast<pthread_cond_t*>(condition),
                                            reinterpret_cast<pthread_mutex_t*>(mutex), time);
  if (result == 0) return thrd_success;
  return result == ETIMEDOUT ? thrd_timedout : thrd_error;
}

}  // namespace nicasim::clock
