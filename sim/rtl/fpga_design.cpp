#include <Vfpga.h>

#include "sim/rtl/design.h"

namespace nicasim::fpga {

std::unique_ptr<Design> make_fpga_design(VerilatedContext& context, const char* name) {
  return VerilatedDesign<Vfpga>::make(context, name);
}

}  // namespace nicasim::fpga
