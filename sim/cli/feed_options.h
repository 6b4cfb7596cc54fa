#pragma once

#include "sim/cli/subcommand.h"

namespace nicasim::cli {

// nicasim feed: plays capture files through one FPGA.
int feed_command(const Arguments& arguments);

}  // namespace nicasim::cli
