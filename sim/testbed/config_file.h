#pragma once

#include <filesystem>

#include "sim/testbed/config.h"

namespace nicasim::testbed {

// Reads a testbed file, as docs/testbed.md describes it. Throws std::invalid_argument, whose
// message names the file, the line and the key.
TestbedConfig read_testbed_file(const std::filesystem::path& path);

}  // namespace nicasim::testbed
