// Compiled into each ikernel's plug-in, around that ikernel's model of a slot.

#include NICASIM_MODEL_HEADER
#include <plugin_description.h>

#include "sim/fpga/plugin/interface.h"

namespace nicasim::fpga {
namespace {

class Slot final : public ClockedModel<SlotModel, NICASIM_MODEL> {
 public:
  using ClockedModel::ClockedModel;

  SlotPins connect(unsigned index) override {
    rtl_.index_i = index;
    return {
        .control = words(rtl_.control_i),
        .lanes = {{{words(rtl_.n2h_beat_i), words(rtl_.n2h_meta_i), words(rtl_.n2h_beat_o),
                    words(rtl_.n2h_packet_o)},
                   {words(rtl_.h2n_beat_i), words(rtl_.h2n_meta_i), words(rtl_.h2n_beat_o),
                    words(rtl_.h2n_packet_o)}}},
        .events = words(rtl_.events_o),
        .status = rtl_.status_o,
        .wake_at = rtl_.wake_at_o,
    };
  }

 private:
  // The size is part of the type, so a port that changes its width fails to compile.
  template <std::size_t Words>
  static std::span<std::uint32_t, Words> words(VlWide<Words>& port) {
    return std::span<std::uint32_t, Words>(port.data(), Words);
  }
};

std::unique_ptr<SlotModel> make(VerilatedContext& context, const char* name) {
  return std::make_unique<Slot>(context, name);
}

}  // namespace

extern "C" [[gnu::visibility("default")]] const PluginEntry nicasim_ikernel{
    kPluginVersion, &hw::plugin::kDescription, make};

}  // namespace nicasim::fpga
