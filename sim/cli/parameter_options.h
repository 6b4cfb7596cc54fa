// The options that parameters declare.
#pragma once

#include "sim/cli/command_line.h"
#include "sim/config/parameter.h"

namespace nicasim::cli {

void add_options(po::options_description& options, param::Command command,
                 const param::Parameters& parameters);
void set_from_options(const CommandLine& line, param::Command command,
                      const param::Parameters& parameters);

template <typename Struct>
void add_options_of(po::options_description& options, param::Command command) {
  Struct defaults;
  add_options(options, command, param::parameters_of(defaults));
}

// Changes only what the line gives.
void read_options(const CommandLine& line, param::Command command, auto& object) {
  set_from_options(line, command, param::parameters_of(object));
}

}  // namespace nicasim::cli
