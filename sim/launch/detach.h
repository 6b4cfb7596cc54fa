#pragma once

#include <functional>

namespace nicasim::testbed {

// Runs `body` in a process that is no descendant of the caller, since CTest kills all descendants
// of a test that takes too long. The caller passes signals on and returns the status, or dies of
// the same signal. If the caller is killed, `body` gets SIGTERM.
int run_detached(const std::function<int()>& body);

}  // namespace nicasim::testbed
