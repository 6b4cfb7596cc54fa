#pragma once

#include "sim/cli/subcommand.h"

namespace nicasim::cli {

int inline_command(const Arguments& arguments);

}  // namespace nicasim::cli
