// Compiled into each NIC's plug-in, around the model of its top module.

#include <Vnic.h>
#include <verilated_fst_c.h>

#include "sim/rtl/nic/plugin.h"

namespace nicasim::nic {
namespace {

class VerilatedDesign final : public Design {
 public:
  VerilatedDesign(VerilatedContext& context, const char* name) : rtl_(&context, name) {}
  ~VerilatedDesign() override { rtl_.final(); }

  std::vector<Port> ports() override {
#define NICASIM_PORT(name, member, is_input, width) {name, is_input, width, &rtl_.member},
    return {
#include <ports.inc>
    };
  }

  void evaluate() override {
    rtl_.eval();
  }

  void trace(VerilatedFstC& waves) override {
    constexpr int kAllLevels = 99;
    rtl_.trace(&waves, kAllLevels);
  }

 private:
  Vnic rtl_;
};

std::unique_ptr<Design> make(VerilatedContext& context, const char* name) {
  return std::make_unique<VerilatedDesign>(context, name);
}

}  // namespace

extern "C" [[gnu::visibility("default")]] const PluginEntry nicasim_nic{kPluginVersion,
                                                                        VERILATOR_VERSION, make};

}  // namespace nicasim::nic
