#pragma once

#include <optional>

namespace nicasim::clock {

// The number after `label` near the start of a file in /proc. Allocates nothing.
std::optional<long> read_proc_field(const char* path, const char* label);

}  // namespace nicasim::clock
