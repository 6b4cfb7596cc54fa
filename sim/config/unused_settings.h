#pragma once

#include <string>
#include <vector>

#include "sim/config/testbed.h"

namespace nicasim::testbed {

// A sentence for each setting that the rest of the testbed leaves with nothing to act on. These are
// no mistakes, since one file serves many runs: with `--fpga none`, say, or with `ecn = false`.
std::vector<std::string> find_unused_settings(const TestbedConfig& config, bool has_programs);

}  // namespace nicasim::testbed
