// A plug-in from another version of the simulator.

#include "sim/rtl/plugin/interface.h"

extern "C" const nicasim::fpga::PluginEntry nicasim_ikernel{nicasim::fpga::kPluginVersion + 1};
