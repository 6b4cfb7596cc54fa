#pragma once

#include "sim/cli/subcommand.h"

namespace nicasim::cli {

int new_ikernel(const Arguments& arguments);

}  // namespace nicasim::cli
