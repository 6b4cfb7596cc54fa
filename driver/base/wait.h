#pragma once

#include <poll.h>

#include <algorithm>
#include <chrono>

namespace nicasim {

// Waits for `event` on `fd`, or for its hang-up, whatever signals arrive. False on a timeout.
// Time is charged in slices, so that a testbed suspended as a whole does not time out on waking.
inline bool wait_until_ready(int fd, short event, std::chrono::nanoseconds timeout) {
  using Clock = std::chrono::steady_clock;
  constexpr std::chrono::milliseconds kSlice{100};
  pollfd wanted{.fd = fd, .events = event};
  while (timeout.count() > 0) {
    const auto start = Clock::now();
    if (::poll(&wanted, 1, kSlice.count()) > 0) return true;
    timeout -= std::min<Clock::duration>(Clock::now() - start, kSlice);
  }
  return false;
}

}  // namespace nicasim
