#include "sim/models/hca/congestion/dcqcn.h"

#include <algorithm>
#include <utility>

namespace nicasim::hca {
namespace {

// Halving the distance to the target never quite gets there.
constexpr double kNearlyAll = 0.999;

// Unlike std::pow, it gives the same bits with every C library.
double power(double base, std::uint64_t exponent) {
  double result = 1;
  for (; exponent != 0; exponent /= 2) {
    if (exponent % 2 != 0) result *= base;
    base *= base;
  }
  return result;
}

}  // namespace

Dcqcn::Dcqcn(const DcqcnConfig& config, double line_mbps, Time now)
    : config_(config),
      line_mbps_(line_mbps),
      current_mbps_(line_mbps),
      target_mbps_(line_mbps),
      alpha_(config.initial_alpha),
      alpha_period_end_(now + config.alpha_period) {
  decrease(now);
}

void Dcqcn::receive_cnp(Time now) {
  catch_up(now);
  update_alpha(now);
  cnp_in_period_ = true;
  if (now >= next_decrease_) return decrease(now);
  decrease_is_due_ = true;
}

void Dcqcn::charge(Time now, std::size_t wire_bytes) {
  catch_up(now);
  last_departure_ = now;
  last_bytes_ = wire_bytes;
  bytes_toward_step_ += wire_bytes;
  while (bytes_toward_step_ >= config_.increase_bytes) {
    bytes_toward_step_ -= config_.increase_bytes;
    increase(byte_steps_);
  }
}

Time Dcqcn::next_chance(Time now) {
  const Time gap(static_cast<Time::rep>(static_cast<double>(last_bytes_) * 8e6 / mbps(now)));
  if (last_departure_ + gap <= now) return now;
  return is_at_line_rate() ? last_departure_ + gap
                           : std::min(last_departure_ + gap, next_increase_);
}

double Dcqcn::mbps(Time now) {
  catch_up(now);
  return current_mbps_;
}

bool Dcqcn::has_recovered(Time now) {
  catch_up(now);
  return is_at_line_rate() && !decrease_is_due_;
}

bool Dcqcn::is_at_line_rate() const {
  return current_mbps_ >= kNearlyAll * line_mbps_ && timer_steps_ + byte_steps_ > 0;
}

void Dcqcn::catch_up(Time now) {
  if (decrease_is_due_ && next_decrease_ <= now) {
    increase_until(next_decrease_);
    update_alpha(next_decrease_);
    decrease(next_decrease_);
  }
  increase_until(now);
}

void Dcqcn::increase_until(Time time) {
  while (next_increase_ <= time && !is_at_line_rate()) {
    next_increase_ += config_.increase_period;
    increase(timer_steps_);
  }
}

void Dcqcn::update_alpha(Time time) {
  if (time < alpha_period_end_) return;
  const std::int64_t quiet_periods = (time - alpha_period_end_) / config_.alpha_period;
  const double kept = 1 - config_.alpha_gain;
  alpha_ = kept * alpha_ + (std::exchange(cnp_in_period_, false) ? config_.alpha_gain : 0);
  alpha_ *= power(kept, quiet_periods);
  alpha_period_end_ += (quiet_periods + 1) * config_.alpha_period;
}

void Dcqcn::decrease(Time time) {
  // A run of decreases keeps the target from before the first, so that it is soon made good.
  if (config_.clamp_target || timer_steps_ + byte_steps_ > 0) target_mbps_ = current_mbps_;
  current_mbps_ = std::max(config_.min_mbps, current_mbps_ * (1 - alpha_ / 2));
  decrease_is_due_ = false;
  next_decrease_ = time + config_.decrease_period;
  next_increase_ = time + config_.increase_period;
  bytes_toward_step_ = timer_steps_ = byte_steps_ = 0;
}

void Dcqcn::increase(std::uint64_t& steps) {
  ++steps;
  const auto [fewer, more] = std::minmax(timer_steps_, byte_steps_);
  if (more > config_.fast_recovery_steps) {
    target_mbps_ +=
        fewer > config_.fast_recovery_steps ? config_.hyper_mbps : config_.additive_mbps;
    target_mbps_ = std::min(target_mbps_, line_mbps_);
  }
  current_mbps_ = (current_mbps_ + target_mbps_) / 2;
}

}  // namespace nicasim::hca
