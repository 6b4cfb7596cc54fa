// The functions that hw/dpi/dpi_ikernel.sv imports, and the slot around it.

#include "sim/rtl/plugin/model_slot.h"

#include <Vmodel_slot.h>
#include <Vmodel_slot__Dpi.h>

#include <cstring>

#include "sim/rtl/plugin/model_runner.h"
#include "sim/rtl/plugin/verilated_slot.h"

namespace nicasim::fpga {
namespace {

// That of the slot whose clock is rising.
thread_local ModelRunner* runner = nullptr;

class ModelSlot final : public SlotModel {
 public:
  ModelSlot(VerilatedContext& context, const char* name, const hw::Ikernel& description,
            model::Factory make)
      : slot_(context, name), runner_(description, make) {}

  SlotPins connect(unsigned index) override { return slot_.connect(index); }
  void rise(Cycle now, bool reset) override {
    runner = &runner_;
    slot_.rise(now, reset);
  }
  void fall() override { slot_.fall(); }
  void trace(VerilatedFstC& waves) override { slot_.trace(waves); }

 private:
  VerilatedSlot<Vmodel_slot> slot_;
  ModelRunner runner_;
};

template <typename Value>
Value copy_of(const svBitVecVal* words) {
  Value value;
  std::memcpy(&value, words, sizeof value);
  return value;
}

}  // namespace

std::unique_ptr<SlotModel> make_model_slot(VerilatedContext& context, const char* name,
                                           const hw::Ikernel& description, model::Factory make) {
  return std::make_unique<ModelSlot>(context, name, description, make);
}

}  // namespace nicasim::fpga

using namespace nicasim;
using namespace nicasim::fpga;

void nica_model_receive(svBit direction, const svBitVecVal* piece) {
  runner->receive(static_cast<model::Direction>(direction), copy_of<Piece>(piece));
}

void nica_model_access(svBit valid, unsigned operation, unsigned owner, unsigned address,
                       unsigned data) {
  const ModelAccess access{static_cast<ModelAccess::Operation>(operation), owner, address, data};
  runner->access(valid != 0 ? std::optional(access) : std::nullopt);
}

void nica_model_response(svBit error, const svBitVecVal* data) {
  runner->respond(error == 0 ? std::optional(copy_of<model::DramWord>(data)) : std::nullopt);
}

void nica_model_step(svBit reset, unsigned long long now, unsigned uncongested,
                     unsigned long long credit, svBit beat_left, svBit request_left,
                     svBitVecVal* outputs) {
  if (reset == 0) runner->step({now, uncongested, credit, beat_left != 0, request_left != 0});
  std::memcpy(outputs, &runner->outputs(), sizeof(ModelOutputs));
}
