#pragma once

#include <functional>
#include <string>

#include "sim/launch/timeout.h"

namespace nicasim::testbed {

// Gives the result of `work`, which may run other programs, such as a compiler. If the time runs
// out first, this ends them all and throws TimedOut. Of what `work` throws, only the message and
// whether it was a std::invalid_argument are kept.
std::string finish_in_time(const Timeout& timeout, const std::function<std::string()>& work);

}  // namespace nicasim::testbed
