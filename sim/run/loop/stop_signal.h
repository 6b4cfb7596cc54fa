// How SIGINT, SIGTERM and SIGHUP reach a process that simulates.
#pragma once

namespace nicasim::testbed {

// From now on, the first of these signals only asks the run to stop, so that it can complete its
// files. A second one ends the process at once. An output that is closed, or a limit on the size of
// files, only makes a write fail.
void catch_stop_signals();

// The signal that has asked the run to stop, or 0.
int stop_signal();
// Readable from then on, for a run that sleeps.
int stop_signal_fd();

}  // namespace nicasim::testbed
