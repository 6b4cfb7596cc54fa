// The functions that hw/dpi imports. Verilator's header checks their signatures.

#include <Vfpga__Dpi.h>

#include <algorithm>
#include <cstring>

#include "sim/models/fpga/bridge.h"
#include "sim/models/fpga/tap.h"

namespace nicasim::fpga {

// A call's view of the bridge that made it.
struct Dpi {
  explicit Dpi(void* handle) : bridge(*static_cast<Bridge*>(handle)) {}

  Cycle now() const { return bridge.cycle_; }
  // Cycle 0 is the reset, when nothing enters.
  bool due(Cycle cycle) const { return cycle <= now() && now() != 0; }
  const BridgePorts::Side& side(int index) const { return bridge.sides_[index]; }
  auto& accesses() const { return bridge.accesses_; }
  unsigned& eventful_slots() const { return bridge.eventful_slots_; }
  Dram& dram() const { return bridge.dram_; }
  auto& slots() const { return bridge.slots_; }
  const SlotPins::Lane& lane(int slot, svBit way) const { return slots()[slot].pins.lanes[way]; }
  void clock(int slot, bool reset) const { bridge.clock(*slots()[slot].model, reset); }

  template <typename... Parameters, typename... Arguments>
  void tell(void (Tap::*call)(Cycle, Parameters...), const Arguments&... arguments) const {
    for (Tap* tap : bridge.taps_) (tap->*call)(now(), arguments...);
  }

  Bridge& bridge;
};

}  // namespace nicasim::fpga

using nicasim::fpga::Beat;
using nicasim::fpga::BusAccess;
using nicasim::fpga::Dpi;
using nicasim::fpga::Dram;
using nicasim::fpga::Port;
using nicasim::fpga::Tap;

namespace {

// By side.
constexpr std::array kInputs{Port::kFromHost, Port::kFromNet};
constexpr std::array kOutputs{Port::kToHost, Port::kToNet};

template <std::size_t Words>
void drive(std::span<std::uint32_t, Words> port, const svBitVecVal* value) {
  std::memcpy(port.data(), value, port.size_bytes());
}

template <std::size_t Words>
void sample(std::span<const std::uint32_t, Words> port, svBitVecVal* value) {
  std::memcpy(value, port.data(), port.size_bytes());
}

}  // namespace

svBit nica_has_beat(void* bridge, int side) {
  const Dpi dpi(bridge);
  return dpi.due(dpi.side(side).into_fpga.next_cycle());
}

void nica_pull_beat(void* bridge, int side, svBitVecVal* beat) {
  const Dpi dpi(bridge);
  Beat pulled;
  dpi.side(side).into_fpga.pull(dpi.now(), pulled);
  dpi.tell(&Tap::beat, kInputs[side], pulled);
  std::memcpy(beat, &pulled, sizeof pulled);
}

svBit nica_will_accept(void* bridge, int side) {
  const Dpi dpi(bridge);
  if (dpi.side(side).out_of_fpga.will_accept(dpi.now())) return true;
  dpi.tell(&Tap::refusal, kOutputs[side]);
  return false;
}

void nica_push_beat(void* bridge, int side, const svBitVecVal* beat) {
  const Dpi dpi(bridge);
  Beat pushed;
  std::memcpy(&pushed, beat, sizeof pushed);
  dpi.tell(&Tap::beat, kOutputs[side], pushed);
  dpi.side(side).out_of_fpga.push(dpi.now(), pushed);
}

svBit nica_start_access(void* bridge, svBit* write, unsigned* address, unsigned* data) {
  const Dpi dpi(bridge);
  // The outputs are copied into traced signals even when there is no access.
  *write = 0;
  *address = *data = 0;
  if (dpi.accesses().empty() || !dpi.due(dpi.accesses().front().not_before)) return false;
  const auto& access = dpi.accesses().front();
  *write = access.write;
  *address = access.address;
  *data = access.value;
  dpi.tell(&Tap::access_started, BusAccess{access.write, access.address, access.value});
  return true;
}

void nica_finish_access(void* bridge, unsigned data) {
  const Dpi dpi(bridge);
  const auto access = std::move(dpi.accesses().front());
  dpi.accesses().pop_front();
  dpi.tell(&Tap::access_finished,
           BusAccess{access.write, access.address, access.write ? access.value : data});
  if (access.done) access.done(data);
}

void nica_dram_request(void* bridge, svBit write, unsigned address, unsigned long long bytes,
                       const svBitVecVal* data, unsigned char tag) {
  const Dpi dpi(bridge);
  if (write == 0) {
    dpi.tell(&Tap::dram_read, address);
    return dpi.dram().read(address, tag);
  }
  Dram::Word word;
  std::memcpy(word.data(), data, word.size());
  dpi.tell(&Tap::dram_write, address, bytes, word);
  dpi.dram().write(address, word, bytes, tag);
}

// `busy` still counts the response, so the port is clocked once more to take it off.
svBit nica_clock_dram(void* bridge, svBit* ready, svBit* busy) {
  Dram& dram = Dpi(bridge).dram();
  dram.clock();
  *ready = dram.ready();
  *busy = dram.busy();
  return dram.has_response();
}

unsigned char nica_dram_response(void* bridge, svBitVecVal* data) {
  const Dram::Response response = Dpi(bridge).dram().take_response();
  std::memcpy(data, response.data.data(), response.data.size());
  return response.tag;
}

unsigned nica_loaded_slots(void* bridge) {
  return (1U << Dpi(bridge).slots().size()) - 1;
}

void nica_deliver(void* bridge, int slot, svBit direction, const svBitVecVal* beat,
                  const svBitVecVal* meta) {
  const auto& lane = Dpi(bridge).lane(slot, direction);
  drive(lane.beat_in, beat);
  drive(lane.meta_in, meta);
}

unsigned long long nica_clock_slot(void* bridge, int slot, svBit reset,
                                   const svBitVecVal* control) {
  const Dpi dpi(bridge);
  const auto& pins = dpi.slots()[slot].pins;
  drive(pins.control, control);
  dpi.clock(slot, reset != 0);
  return pins.status;
}

void nica_offered_beat(void* bridge, int slot, svBit direction, svBitVecVal* beat) {
  sample(Dpi(bridge).lane(slot, direction).beat_out, beat);
}

void nica_offered_packet(void* bridge, int slot, svBit direction, svBitVecVal* packet) {
  sample(Dpi(bridge).lane(slot, direction).packet_out, packet);
}

unsigned nica_slot_lines(void* bridge, int slot) {
  const Dpi dpi(bridge);
  const std::uint32_t lines = dpi.slots()[slot].pins.events[0];
  if (lines != 0) dpi.eventful_slots() |= 1U << slot;
  return lines;
}

void nica_offered_request(void* bridge, int slot, svBitVecVal* request) {
  sample(Dpi(bridge).slots()[slot].pins.dram_request, request);
}

void nica_deliver_word(void* bridge, int slot, const svBitVecVal* data) {
  drive(Dpi(bridge).slots()[slot].pins.dram_data, data);
}

unsigned long long nica_earliest_wake(void* bridge) {
  nicasim::fpga::Cycle earliest = nicasim::fpga::kNever;
  for (const auto& slot : Dpi(bridge).slots()) earliest = std::min(earliest, slot.pins.wake_at);
  return earliest;
}
