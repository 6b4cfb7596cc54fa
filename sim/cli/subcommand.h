// What main() and the subcommands agree on.
#pragma once

#include <string>
#include <vector>

namespace nicasim::cli {

// The words after the subcommand's name.
using Arguments = std::vector<std::string>;

// For subcommands that have no options to parse.
inline bool asks_for_help(const Arguments& arguments) {
  return !arguments.empty() && (arguments[0] == "--help" || arguments[0] == "-h");
}

// A subcommand returns its exit status or throws. main() prints the message, and exits with
// kUsageStatus for std::invalid_argument and boost::program_options::error, else with 1.
inline constexpr int kUsageStatus = 2;

}  // namespace nicasim::cli
