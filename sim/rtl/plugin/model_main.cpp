// Compiled into the plug-in of each ikernel's C++ model.

#include <plugin_description.h>

#include "sim/rtl/plugin/model_slot.h"

namespace nicasim::fpga {
namespace {

std::unique_ptr<SlotModel> make(VerilatedContext& context, const char* name) {
  return make_model_slot(context, name, hw::plugin::kDescription, model::make);
}

}  // namespace

extern "C" [[gnu::visibility("default")]] const PluginEntry nicasim_ikernel{
    kPluginVersion, &hw::plugin::kDescription, make, model::make};

}  // namespace nicasim::fpga
