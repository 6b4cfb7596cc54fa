// The SystemC kernel. There is one in each process, and it elaborates only once.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "sim/core/time.h"

namespace nicasim::systemc {

// Called when every other process has finished with the kernel's present time. It gets the time
// until their next event, and returns the time until its own next call, or nothing to pause.
using Turn = std::function<std::optional<Time>(std::optional<Time> until_next_event)>;

// Sends SystemC's reports to the log, and makes its errors exceptions. Before any module is made.
void prepare_kernel();

// What the exception that is being handled says, be it SystemC's or a module's own.
std::string describe_exception();

// Binds the ports of all modules. Throws std::invalid_argument.
void elaborate();

// Runs the kernel, with `turn` as one of its processes. An exception from `turn` is passed on
// unchanged. A module's failure throws ModelFault, and later calls run `turn` without the modules.
void run_kernel(const Turn& turn);

// Calls the modules' end_of_simulation(), unless one has failed. Throws ModelFault.
void stop_kernel();

}  // namespace nicasim::systemc
