// Plays capture files through one FPGA. No wall clock is involved, so a run repeats exactly.
#pragma once

#include "sim/run/feed/options.h"

namespace nicasim::feed {

// Returns the exit status. Throws std::invalid_argument for a mistake in the options.
int run_feed(const FeedOptions& options);

}  // namespace nicasim::feed
