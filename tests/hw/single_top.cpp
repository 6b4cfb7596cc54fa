#include "tests/hw/single_top.h"

#include <Vsingle_fpga.h>

namespace nicasim::kit {

std::unique_ptr<fpga::Design> make_single_top(VerilatedContext& context, const char* name) {
  return fpga::VerilatedDesign<Vsingle_fpga>::make(context, name);
}

}  // namespace nicasim::kit
