#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "sim/core/time.h"

namespace nicasim::nic {

// A port's name or prefix as the user gave it. Ports are known only once the design is loaded, so
// this remembers where it was written, as the start of an error message.
struct Choice {
  std::string text;
  std::string origin;
};

// The ports of one interface: those with a prefix, or each one by its role, such as "tdata".
// With neither, the interface is found by its signals' names.
struct InterfaceChoice {
  Choice prefix;
  std::map<std::string, Choice> signals;
};

struct Roles {
  InterfaceChoice rx;  // into the design
  InterfaceChoice tx;
  InterfaceChoice registers;
  // Where none is given, they are found by their names.
  std::vector<Choice> clocks;
  std::vector<Choice> resets_high;
  std::vector<Choice> resets_low;
  Choice idle;
  std::map<std::string, Choice> inputs;  // constants, by port
};

// How to build a design that is given as source.
struct Sources {
  std::string top;
  std::vector<std::string> files;
  std::vector<std::string> folders;
  std::vector<std::string> parameters;  // NAME=VALUE
};

struct NicConfig {
  std::filesystem::path design;  // a plug-in, or the file with the top module
  Sources sources;
  Roles roles;
  Time clock_period{4000};
  double stall_probability = 0;  // random back-pressure on tx, per cycle

  bool is_plugin() const { return design.extension() == ".so"; }
};

}  // namespace nicasim::nic
