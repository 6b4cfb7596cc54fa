#pragma once

#include "sim/cli/subcommand.h"

namespace nicasim::cli {

int demo_command(const Arguments& arguments);

}  // namespace nicasim::cli
