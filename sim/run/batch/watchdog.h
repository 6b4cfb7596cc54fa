#pragma once

#include <filesystem>
#include <thread>

#include "sim/launch/timeout.h"

namespace nicasim::testbed {

// A thread that ends this process if it is stuck after the timeout, as in a model's endless loop.
// It watches until it is destroyed. Without a timeout there is none.
std::jthread start_watchdog(const Timeout& timeout, const std::filesystem::path& directory);

}  // namespace nicasim::testbed
