#pragma once

#include "sim/cli/subcommand.h"

namespace nicasim::cli {

int replay_command(const Arguments& arguments);

}  // namespace nicasim::cli
