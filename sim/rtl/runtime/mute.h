#pragma once

namespace nicasim::fpga {

// While this is set, what the RTL prints goes nowhere. Failures are still noted.
void mute_rtl_output(bool muted);

}  // namespace nicasim::fpga
