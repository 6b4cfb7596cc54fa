// The time that this process sees: all simulated time, and the quiet time that it has spent
// running or asleep. Time spent waiting for a processor is left out.
#pragma once

#include <cstdint>

#include "driver/abi/clock_page.h"

namespace nicasim::clock {

// Null if there is none to be had, and then the program keeps the machine's clocks.
abi::ClockPage* page();

// Nanoseconds since the testbed started. Needs the page.
std::int64_t elapsed();

}  // namespace nicasim::clock
