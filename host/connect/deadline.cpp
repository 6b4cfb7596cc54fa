#include "host/connect/deadline.h"

#include <fcntl.h>
#include <poll.h>

#include <algorithm>
#include <climits>

#include "host/connect/errors.h"

namespace nicasim::connect {
namespace {

// As good as forever, and still within the clock's range.
constexpr Timeout kLongest = std::chrono::years(100);

}  // namespace

Deadline::Deadline(Timeout timeout)
    : end_(Clock::now() + std::clamp(timeout, Timeout::zero(), kLongest)) {}

int Deadline::milliseconds_left() const {
  const Timeout left = std::chrono::ceil<Timeout>(end_ - Clock::now());
  return static_cast<int>(std::clamp<Timeout::rep>(left.count(), 0, INT_MAX));
}

Deadline Deadline::share(std::size_t attempts) const {
  return Deadline(Timeout(milliseconds_left() / attempts));
}

void Deadline::wait(int fd, short events, const std::string& awaited) const {
  pollfd watched{fd, events, 0};
  do {
    const int ready = ::poll(&watched, 1, milliseconds_left());
    if (ready > 0) return;
    check(ready == 0 || errno == EINTR, "cannot poll");
  } while (Clock::now() < end_);
  fail(ETIMEDOUT, "waiting for " + awaited);
}

void make_nonblocking(int fd) {
  const int flags = ::fcntl(fd, F_GETFL);
  check(flags >= 0 && ::fcntl(fd, F_SETFL, flags | O_NONBLOCK) == 0,
        "cannot make a channel non-blocking");
}

}  // namespace nicasim::connect
