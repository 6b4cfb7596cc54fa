// A run with built-in traffic and no commands. It has no hosts, sockets or wall-clock pacing, so it
// repeats exactly, and can be split over the ranks of an MPI job.
#pragma once

#include <string>

#include "sim/run/live/testbed.h"

namespace nicasim::testbed {

// Runs until every flow has finished and the network is empty, and returns the exit status. The
// ranks of a `split` run must all have the same `description` of it.
int run_batch(const Launch& launch, bool split, const std::string& description);

}  // namespace nicasim::testbed
