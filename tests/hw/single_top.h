#pragma once

#include "sim/rtl/design.h"

namespace nicasim::kit {

// hw/nica_top.sv, with its ikernels, as one Verilated model.
std::unique_ptr<fpga::Design> make_single_top(VerilatedContext& context, const char* name);

}  // namespace nicasim::kit
