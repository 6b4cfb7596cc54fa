#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>

namespace nicasim {

// Simulated time since the start of the run, or a span of it. The range is 106 days.
using Time = std::chrono::duration<std::int64_t, std::pico>;

// Reads "250ns", "1.5us" or "2s". Throws std::invalid_argument.
Time parse_time(std::string_view text);

std::string format_time(Time time);

}  // namespace nicasim
