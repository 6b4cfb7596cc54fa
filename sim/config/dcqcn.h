#pragma once

#include <cstdint>

#include "sim/config/adapter.h"
#include "sim/config/parameter.h"
#include "sim/core/time.h"

namespace nicasim::hca {

inline param::Type<double> sending_rate() {
  return param::mbps(1, kPortGbps * 1000);
}

// The numbered sources are listed with the section, in sections.cpp.
struct DcqcnConfig {
  NICASIM_PARAMETER(bool, enabled, true, "dcqcn.enabled", param::boolean(),
                    "Whether the adapters use DCQCN. If not, packets carry the ECN field that the "
                    "program chose, congestion marks are only counted, and CNPs are dropped. "
                    "NVIDIA calls it `enable` (source 1).");

  // The receiver.
  NICASIM_PARAMETER(Time, cnp_interval, 4us, "dcqcn.cnp_interval", param::time(0s, 1s),
                    "The shortest time between two CNPs from one queue pair. NVIDIA calls it "
                    "`min_time_between_cnps` (source 2).");
  NICASIM_PARAMETER(std::uint8_t, cnp_priority, 6, "dcqcn.cnp_priority", param::priority(),
                    "The priority of CNPs. Their DSCP is eight times this. NVIDIA has "
                    "`cnp_802p_prio` and `cnp_dscp`, which is 48 (source 2).");

  // The sender's estimate of the congestion.
  NICASIM_PARAMETER(double, initial_alpha, 1023.0 / 1024, "dcqcn.initial_alpha",
                    param::fraction(0, 1),
                    "The value of alpha, the sender's estimate of the congestion, at the first "
                    "CNP. NVIDIA calls it `initial_alpha_value` (source 1).");
  NICASIM_PARAMETER(double, alpha_gain, 5.0 / 1024, "dcqcn.alpha_gain", param::fraction(0, 1),
                    "How far each update moves alpha: towards 1 if a CNP came, and else towards 0. "
                    "In NVIDIA's terms it is 1 - `dce_tcp_g` / 1024 (source 1).");
  NICASIM_PARAMETER(Time, alpha_period, 1us, "dcqcn.alpha_period", param::time(1us, 1s),
                    "The time between updates of alpha. NVIDIA calls it `dce_tcp_rtt` (source 1).");

  // Its way down.
  NICASIM_PARAMETER(
      Time, decrease_period, 4us, "dcqcn.decrease_period", param::time(0s, 1s),
      "The shortest time between two decreases of the rate. A CNP that comes sooner takes effect "
      "at the end of this time. NVIDIA calls it `rate_reduce_monitor_period` (source 1).");
  NICASIM_PARAMETER(double, min_mbps, 1, "dcqcn.min_mbps", sending_rate(),
                    "The lowest rate to which a queue pair is slowed. NVIDIA calls it "
                    "`rpg_min_rate` (source 1).");
  NICASIM_PARAMETER(bool, clamp_target, false, "dcqcn.clamp_target", param::boolean(),
                    "Whether every decrease sets the target rate, and not only the first one after "
                    "an increase. NVIDIA calls it `clamp_tgt_rate` (source 3).");

  // And up.
  NICASIM_PARAMETER(Time, increase_period, 300us, "dcqcn.increase_period", param::time(1us, 1s),
                    "The rate rises each time that this long has passed without a decrease. NVIDIA "
                    "calls it `rpg_time_reset` (sources 2 and 3).");
  NICASIM_PARAMETER(std::uint64_t, increase_bytes, std::uint64_t{32'767} * 64,
                    "dcqcn.increase_bytes", param::size_up_to(std::uint64_t{1} << 50),
                    "The rate also rises each time that this many bytes have been sent without a "
                    "decrease. NVIDIA's `rpg_byte_reset` is 32,767, which we take as units of 64 "
                    "bytes (source 2). The help of `mlxconfig` says that it counts bytes.");
  NICASIM_PARAMETER(std::uint32_t, fast_recovery_steps, 1, "dcqcn.fast_recovery_steps",
                    param::integer(0, 1000),
                    "How many increases only move the rate towards the target, before the target "
                    "rises too. NVIDIA calls it `rpg_threshold` (sources 2 and 3).");
  NICASIM_PARAMETER(double, additive_mbps, 5, "dcqcn.additive_mbps", sending_rate(),
                    "The step by which the target rises once either the timer or the byte count "
                    "has finished fast recovery. NVIDIA calls it `rpg_ai_rate` (sources 2 and 3).");
  NICASIM_PARAMETER(double, hyper_mbps, 50, "dcqcn.hyper_mbps", sending_rate(),
                    "The step by which the target rises once both have finished it. NVIDIA calls "
                    "it `rpg_hai_rate` (source 3). Source 2 gives it a default of 1.");
};

}  // namespace nicasim::hca
