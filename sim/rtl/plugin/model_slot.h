#pragma once

#include "hw/model.h"
#include "sim/rtl/plugin/interface.h"

namespace nicasim::fpga {

// The RTL of a slot, with a C++ model in the place of its ikernel.
[[gnu::visibility("default")]] std::unique_ptr<SlotModel> make_model_slot(
    VerilatedContext& context, const char* name, const hw::Ikernel& description,
    model::Factory make);

}  // namespace nicasim::fpga
