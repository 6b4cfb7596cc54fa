#pragma once

#include <functional>
#include <optional>

#include "sim/core/time.h"

namespace nicasim {

// Runs `step` as a SystemC process. It returns how long to wait before its next call, or nothing
// to pause the kernel and return. An exception from `step` is passed on unchanged.
void run_in_systemc(const std::function<std::optional<Time>()>& step);

}  // namespace nicasim
