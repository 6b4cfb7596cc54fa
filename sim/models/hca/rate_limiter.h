// DCQCN's reaction point: the rate of one queue pair that has been told of congestion.
#pragma once

#include <cstddef>
#include <cstdint>

#include "sim/config/dcqcn.h"

namespace nicasim::hca {

// It has no timers. Each call first does what they would have done since the last, so an idle
// queue pair costs nothing. Times must not go back.
class RateLimiter {
 public:
  // For the first CNP, which cuts the rate at once. `config` must outlive it.
  RateLimiter(const DcqcnConfig& config, double line_mbps, Time now);

  // Each later CNP.
  void notice(Time now);
  void charge(Time now, std::size_t wire_bytes);

  // `now` if a packet may leave, or else when to ask again.
  Time next_chance(Time now);
  double mbps(Time now);
  // It is back at the line's rate, and has no more to do.
  bool has_recovered(Time now);

 private:
  void catch_up(Time now);
  void increase_until(Time time);
  void update_alpha(Time time);
  void decrease(Time time);
  void increase(std::uint64_t& steps);
  bool is_at_line_rate() const;

  const DcqcnConfig& config_;
  double line_mbps_;
  double current_mbps_;
  double target_mbps_;

  double alpha_;
  Time alpha_period_end_;
  bool noticed_in_period_ = false;

  Time next_decrease_;  // at the earliest
  bool decrease_is_due_ = false;

  // Since the last decrease.
  Time next_increase_;
  std::uint64_t bytes_toward_step_ = 0;
  std::uint64_t timer_steps_ = 0;
  std::uint64_t byte_steps_ = 0;

  Time last_departure_{};
  std::size_t last_bytes_ = 0;
};

}  // namespace nicasim::hca
