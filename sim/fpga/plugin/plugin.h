#pragma once

#include <string>
#include <vector>

#include "sim/fpga/plugin/interface.h"

namespace nicasim::fpga {

// Loads the ikernels for an FPGA's slots, each by the name of one that ships or by a path; with no
// names, all that ship. They stay loaded for good. Throws std::invalid_argument.
std::vector<const PluginEntry*> load_plugins(const std::vector<std::string>& names);

}  // namespace nicasim::fpga
