// What can be said of the flows only once the counters of all hosts are together.
#pragma once

#include <span>
#include <string>

#include "sim/config/flow.h"
#include "sim/core/counters.h"

namespace nicasim::traffic {

// Each flow's counters in stats.json are under this and its name.
inline constexpr const char* kFlowsGroup = "flows";

// Adds the counters "traffic.*" for the flows that have finished, and returns a line about them.
// Throws std::runtime_error, naming a finished flow whose receiver has not checked all of it.
std::string summarise(std::span<const Flow> flows, Counters& counters);

}  // namespace nicasim::traffic
