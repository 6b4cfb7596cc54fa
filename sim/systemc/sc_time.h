// Both kinds of time count picoseconds.
#pragma once

#include <algorithm>
#include <systemc>

#include "sim/core/time.h"

namespace nicasim::systemc {

inline sc_core::sc_time to_sc(Time time) {
  return sc_core::sc_time::from_value(time.count());
}

inline Time from_sc(const sc_core::sc_time& time) {
  return Time(std::min<sc_dt::uint64>(time.value(), Time::max().count()));
}

}  // namespace nicasim::systemc
