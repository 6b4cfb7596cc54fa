// The end of a wait, on the process's clock. The kernel knows only the wall, so it is asked to wait
// in slices until that clock has arrived.
#pragma once

#include <algorithm>
#include <cerrno>
#include <cstdint>
#include <ctime>
#include <optional>

#include "driver/clock/process_time.h"

namespace nicasim::clock {

// The clock may crawl, and it may also run ahead of the wall.
inline constexpr std::int64_t kShortestSlice = 100'000;
inline constexpr std::int64_t kLongestSlice = 100'000'000;

// Whether the kernel would accept this time, and it is not a way to say "never".
bool is_finite(const timespec& time);

class Deadline {
 public:
  // These give nothing if the kernel can have the call as it is: the clock is not simulated, the
  // time is absent or not finite, or the duration is zero.
  static std::optional<Deadline> at(clockid_t clock, const timespec* time);
  static std::optional<Deadline> after(const timespec* duration, clockid_t clock = CLOCK_MONOTONIC);

  std::int64_t elapsed_at_end() const { return end_; }
  std::int64_t left() const { return std::max<std::int64_t>(end_ - elapsed(), 0); }

  // Calls `wait` with durations in nanoseconds, until a result is no timeout or no time is left.
  template <typename Wait, typename IsTimeout>
  auto wait_in_slices(Wait wait, IsTimeout is_timeout, std::int64_t longest = INT64_MAX) const {
    for (std::int64_t slice = left();; slice = std::max(slice, kShortestSlice)) {
      const auto result = wait(std::min(slice, longest));
      if (!is_timeout(result) || (slice = left()) == 0) return result;
    }
  }

 private:
  explicit Deadline(std::int64_t end) : end_(end) {}

  std::int64_t end_;
};

inline timespec on_the_wall(clockid_t clock, std::int64_t from_now) {
  return to_timespec(abi::machine_clock(clock) + from_now);
}

// These two make a call that takes a time, and that can be repeated after a timeout.
template <typename Wait, typename IsTimeout>
auto wait_until(clockid_t clock, const timespec* time, IsTimeout is_timeout, Wait wait) {
  const auto deadline = Deadline::at(clock, time);
  if (!deadline) return wait(time);
  const auto wait_a_slice = [&](std::int64_t slice) {
    const timespec end = on_the_wall(clock, slice);
    return wait(&end);
  };
  return deadline->wait_in_slices(wait_a_slice, is_timeout);
}

template <typename Wait, typename IsTimeout>
auto wait_for(const timespec* duration, IsTimeout is_timeout, Wait wait) {
  const auto deadline = Deadline::after(duration);
  if (!deadline) return wait(duration);
  const auto wait_a_slice = [&](std::int64_t slice) {
    const timespec limit = to_timespec(slice);
    return wait(&limit);
  };
  return deadline->wait_in_slices(wait_a_slice, is_timeout);
}

// The two ways in which calls report a timeout.
inline auto returns(long value) {
  return [value](long result) { return result == value; };
}

inline auto fails_with(int error) {
  return [error](long result) { return result < 0 && errno == error; };
}

}  // namespace nicasim::clock
