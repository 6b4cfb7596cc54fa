// DCQCN's reaction point: the rate of one queue pair that has been told of congestion.
#pragma once

#include <cstddef>
#include <cstdint>

#include "sim/config/dcqcn.h"
#include "sim/models/hca/congestion/congestion_control.h"

namespace nicasim::hca {

// It has no timers. Each call first does what they would have done since the last, so an idle
// queue pair costs nothing.
class Dcqcn final : public CongestionControl {
 public:
  // For the first CNP, which cuts the rate at once. `config` must outlive it.
  Dcqcn(const DcqcnConfig& config, double line_mbps, Time now);

  void receive_cnp(Time now) override;
  void charge(Time now, std::size_t wire_bytes) override;
  Time next_chance(Time now) override;
  bool has_recovered(Time now) override;
  double mbps(Time now);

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
  bool cnp_in_period_ = false;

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
