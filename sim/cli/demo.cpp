#include "sim/cli/demo.h"

#include <fmt/core.h>

#include <cstdlib>
#include <stdexcept>

#include "sim/launch/installation.h"
#include "sim/launch/process.h"

namespace nicasim::cli {

int demo_command(const Arguments& arguments) {
  if (asks_for_help(arguments)) {
    fmt::print(
        "Usage: nicasim demo [DIR]\n\n"
        "A client on h1 sends values over UDP, h0's FPGA drops the low ones, and a server takes\n"
        "the rest from its ring. The waveform and the capture go to DIR (out/demo).\n");
    return EXIT_SUCCESS;
  }
  const std::string folder = arguments.empty() ? "out/demo" : arguments[0];
  if (arguments.size() > 1 || folder.empty() || folder.starts_with('-')) {
    throw std::invalid_argument("usage: nicasim demo [DIR]");
  }
  return testbed::execute({testbed::installed_file("share/nicasim/scripts/run_demo"),
                           testbed::installed_file("bin"), folder});
}

}  // namespace nicasim::cli
