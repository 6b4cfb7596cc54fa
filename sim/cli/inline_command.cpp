#include "sim/cli/inline_command.h"

#include <iostream>

#include "sim/cli/command_line.h"
#include "sim/cli/parameter_options.h"
#include "sim/run/inline/inline_card.h"

namespace nicasim::cli {
namespace {

constexpr const char* kInlineUsage =
    "Usage: nicasim inline --host-side IFACE --net-side IFACE [OPTIONS]\n"
    "\n"
    "Puts one FPGA on the wire between two interfaces, until it is interrupted. It prints\n"
    "'ready CARD', where CARD is what the host's nica-manager takes as --card.\n\n";

po::options_description inline_options() {
  po::options_description options("Options", kHelpWidth);
  auto add = options.add_options();
  add("host-side", value("IFACE"), "the interface whose cable leads to the host");
  add("net-side", value("IFACE"), "the interface whose cable leads to the network");
  add_options_of<fpga::FpgaConfig>(options, param::kInline);
  add("listen", value("ADDRESS:PORT"), "also admit a manager over TCP, if it holds the key");
  add("key", value("FILE"), "that key; a missing file is created");
  add_output_options(options);
  add("help,h", "show this");
  return options;
}

testbed::InlineConfig read_inline_config(const CommandLine& line) {
  testbed::InlineConfig config{.outputs = read_outputs(line)};
  line.with("host-side", [&](const auto& name) { config.host_side = name; });
  line.with("net-side", [&](const auto& name) { config.net_side = name; });
  if (config.host_side.empty() || config.net_side.empty() || config.host_side == config.net_side) {
    throw std::invalid_argument("--host-side and --net-side must name two different interfaces");
  }
  read_options(line, param::kInline, config.fpga);

  if (line.has("listen") != line.has("key")) {
    throw std::invalid_argument(
        "--listen and --key go together: whoever reaches the registers controls the traffic");
  }
  line.with("listen", [&](const auto& endpoint) { config.remote = {.endpoint = endpoint}; });
  line.with("key", [&](const auto& path) { config.remote->key_file = path; });
  return config;
}

}  // namespace

int inline_command(const Arguments& arguments) {
  const po::options_description options = inline_options();
  const CommandLine line(arguments, options, "an interface follows --host-side or --net-side");
  if (line.has("help")) {
    std::cout << kInlineUsage << options;
    return 0;
  }
  testbed::run_inline(read_inline_config(line), [](const std::string& card) {
    std::cout << "ready " << card << '\n' << std::flush;
  });
  return 0;
}

}  // namespace nicasim::cli
