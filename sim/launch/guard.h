#pragma once

#include <sys/types.h>

#include <functional>

#include "sim/launch/run_directory.h"

namespace nicasim::testbed {

// Splits the launcher in two, so that one half can clean up when the other is killed.
//
// `supervise` runs in a child, outside the caller's process group, which it is told. It receives
// the signals sent to the caller, and SIGTERM if the caller dies. If it is killed itself, the
// caller ends what it left behind. Returns its status; a caller that was signalled dies of that
// signal instead.
int run_guarded(const RunDirectory& directory, const std::function<int(pid_t job)>& supervise);

}  // namespace nicasim::testbed
