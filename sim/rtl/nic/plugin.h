// What the simulator expects of the shared library that holds a user's NIC. The library knows
// nothing of what the ports mean, so that changing their roles needs no rebuild.
#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "sim/rtl/model.h"

namespace nicasim::nic {

inline constexpr int kPluginVersion = 1;
inline constexpr const char* kPluginSymbol = "nicasim_nic";

struct Port {
  std::string_view name;
  bool is_input;
  unsigned width;
  void* value;  // with the lowest byte first
};

class Design {
 public:
  virtual ~Design() = default;
  virtual std::vector<Port> ports() = 0;
  virtual void evaluate() = 0;
  virtual void trace(VerilatedFstC& waves) = 0;
};

struct PluginEntry {
  int version;
  const char* verilator_version;
  std::unique_ptr<Design> (*make)(VerilatedContext& context, const char* name);
};

}  // namespace nicasim::nic
