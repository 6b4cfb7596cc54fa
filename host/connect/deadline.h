#pragma once

#include <chrono>
#include <cstddef>
#include <string>

namespace nicasim::connect {

using Timeout = std::chrono::milliseconds;
inline constexpr Timeout kForever = Timeout::max();

// One limit for all the steps of a call.
class Deadline {
 public:
  using Clock = std::chrono::steady_clock;

  explicit Deadline(Timeout timeout);

  Clock::time_point end() const { return end_; }
  int milliseconds_left() const;

  // For the first of several attempts, so that one that hangs leaves time for the others.
  Deadline share(std::size_t attempts) const;

  // Returns once poll() reports `events` or an error on `fd`. Throws ETIMEDOUT naming `awaited`.
  void wait(int fd, short events, const std::string& awaited) const;

 private:
  Clock::time_point end_;
};

void make_nonblocking(int fd);

}  // namespace nicasim::connect
