#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "sim/config/parameter.h"
#include "sim/core/time.h"

namespace nicasim::nic {

// A port's name or prefix as the user gave it. Ports are known only once the design is loaded, so
// this remembers where it was written, as the start of an error message.
struct Choice {
  std::string text;
  std::string origin;
};

param::Type<Choice> port_name();

// The ports of one interface: those with a prefix, or each one by its role, such as "tdata".
// With neither, the interface is found by its signals' names.
struct InterfaceChoice {
  Choice prefix;
  std::map<std::string, Choice> signals;
};

struct Roles {
  NICASIM_KEY("nic.rx", "A prefix of port names, or a table of ports",
              "The AXI4-Stream input that takes frames from the network.",
              .fallback = "found by name");
  InterfaceChoice rx;
  NICASIM_KEY("nic.tx", "A prefix of port names, or a table of ports",
              "The AXI4-Stream output that sends frames to the network.",
              .fallback = "found by name");
  InterfaceChoice tx;
  NICASIM_KEY("nic.registers", "A prefix of port names, or a table of ports",
              "The AXI-Lite target, if the design has one.", .fallback = "found by name");
  InterfaceChoice registers;
  NICASIM_PARAMETER(std::vector<Choice>, clocks, {}, "nic.clock", port_name(),
                    "The clock inputs. All get the same clock.",
                    .fallback = "every input named like `clk` or `clock`");
  NICASIM_PARAMETER(std::vector<Choice>, resets_high, {}, "nic.reset_high", port_name(),
                    "The resets that are active high. A reset lasts 32 cycles.",
                    .fallback = "every input named like `rst` or `reset`");
  NICASIM_PARAMETER(std::vector<Choice>, resets_low, {}, "nic.reset_low", port_name(),
                    "The resets that are active low.",
                    .fallback = "those whose name has a mark such as `n`");
  NICASIM_PARAMETER(
      Choice, idle, {}, "nic.idle", port_name(),
      "An output that is high only when nothing will happen without a frame or a register access. "
      "The clock stops while it is high. It is never found by name.");
  NICASIM_KEY("nic.inputs", "A table of ports and values",
              "Constants for inputs that have no role. A value is a decimal or hexadecimal number, "
              "or an IP or MAC address.",
              .fallback = "all are 0");
  std::map<std::string, Choice> inputs;
};

// How to build a design that is given as source.
struct Sources {
  NICASIM_PARAMETER(std::string, top, {}, "nic.top", param::text("The name of a module"),
                    "The top module.", .fallback = "the one that no other module uses");
  NICASIM_PARAMETER(
      std::vector<std::string>, files, {}, "nic.sources", param::path(),
      "Files that are read first: packages, and files that are not named after their module.");
  NICASIM_PARAMETER(
      std::vector<std::string>, folders, {}, "nic.folders", param::path(),
      "Folders that are searched for modules and include files, besides the design's own.");
  NICASIM_KEY("nic.parameters", "A table of names and values",
              "Values for the parameters of the top module.");
  std::vector<std::string> parameters;  // NAME=VALUE
};

struct NicConfig {
  NICASIM_PARAMETER(
      std::filesystem::path, design, {}, "nic.design", param::path(),
      "The file with the top module, or a plug-in that is built already. `--nic` overrides it.",
      .fallback = "required");
  NICASIM_PARAMETERS(Sources, sources);
  NICASIM_PARAMETERS(Roles, roles);
  NICASIM_PARAMETER(Time, clock_period, 4ns, "nic.clock_mhz", param::megahertz(1, 10'000),
                    "The frequency of the design's clock.");
  NICASIM_PARAMETER(double, stall_probability, 0, "nic.stall", param::fraction(0, 0.99),
                    "The probability in each cycle that the `tready` of `tx` is low.");

  bool is_plugin() const { return design.extension() == ".so"; }
};

}  // namespace nicasim::nic
