#pragma once

#include "sim/cli/subcommand.h"

namespace nicasim::cli {

int nic_command(const Arguments& arguments);

}  // namespace nicasim::cli
