// Replaces syscall(), through which C++ and Rust make their timed waits on a futex.

#include <linux/futex.h>
#include <sys/syscall.h>

#include <array>
#include <cstdarg>
#include <string_view>

#include "driver/clock/deadline.h"
#include "driver/clock/interpose.h"

namespace nicasim::clock {
namespace {

using Arguments = std::array<long, 6>;

long call_kernel(long number, const Arguments& words) {
  return NICASIM_STOCK(syscall)(number, words[0], words[1], words[2], words[3], words[4], words[5]);
}

// It sleeps in place of a program that polls its queues, and must let that one poll again soon
// however slowly the clock runs.
bool is_verbs_driver(const void* caller) {
  Dl_info place{};
  return ::dladdr(caller, &place) != 0 &&
         std::string_view(place.dli_fname).ends_with("/libnicasim-verbs.so");
}

long futex(Arguments words, const void* caller) {
  const int operation = static_cast<int>(words[1]);
  const auto* const time = reinterpret_cast<const timespec*>(words[3]);
  const auto wait = [&](const timespec* limit) {
    words[3] = reinterpret_cast<long>(limit);
    return call_kernel(SYS_futex, words);
  };
  switch (operation & FUTEX_CMD_MASK) {
    case FUTEX_WAIT:
      if (time != nullptr && operation == FUTEX_WAIT && is_verbs_driver(caller)) break;
      return wait_for(time, fails_with(ETIMEDOUT), wait);
    case FUTEX_LOCK_PI:
      return wait_until(CLOCK_REALTIME, time, fails_with(ETIMEDOUT), wait);
    case FUTEX_LOCK_PI2:
    case FUTEX_WAIT_BITSET:
    case FUTEX_WAIT_REQUEUE_PI:
      return wait_until((operation & FUTEX_CLOCK_REALTIME) != 0 ? CLOCK_REALTIME : CLOCK_MONOTONIC,
                        time, fails_with(ETIMEDOUT), wait);
    default:
      break;
  }
  return call_kernel(SYS_futex, words);
}

}  // namespace

// Like the C library's, it takes six arguments whether or not the caller gave them.
NICASIM_EXPORT long syscall(long number, ...) noexcept {
  Arguments words{};
  va_list rest;
  va_start(rest, number);
  for (long& word : words) word = va_arg(rest, long);
  va_end(rest);
  return number == SYS_futex ? futex(words, __builtin_return_address(0))
                             : call_kernel(number, words);
}

}  // namespace nicasim::clock
