#include "driver/clock/deadline.h"

namespace nicasim::clock {
namespace {

// Linux waits on none of the other simulated clocks.
std::optional<std::int64_t> start_of_waitable(clockid_t clock) {
  return clock == CLOCK_MONOTONIC || clock == CLOCK_REALTIME ? start_of(clock) : std::nullopt;
}

}  // namespace

bool is_finite(const timespec& time) {
  constexpr std::int64_t kNever = std::int64_t{1} << 32;
  return time.tv_sec >= 0 && time.tv_sec < kNever && time.tv_nsec >= 0 &&
         time.tv_nsec < abi::kNanosecondsPerSecond;
}

std::optional<Deadline> Deadline::at(clockid_t clock, const timespec* time) {
  if (time == nullptr || !is_finite(*time)) return {};
  const auto start = start_of_waitable(clock);
  if (!start) return {};
  return Deadline(abi::to_nanoseconds(*time) - *start);
}

std::optional<Deadline> Deadline::after(const timespec* duration, clockid_t clock) {
  if (duration == nullptr || !is_finite(*duration)) return {};
  const std::int64_t nanoseconds = abi::to_nanoseconds(*duration);
  if (nanoseconds == 0 || !start_of_waitable(clock)) return {};
  return Deadline(elapsed() + nanoseconds);
}

}  // namespace nicasim::clock
