// The functions that hw/dpi imports. Verilator's header checks their signatures.

#include <Vfpga__Dpi.h>

#include <algorithm>
#include <cstring>

#include "sim/rtl/board.h"

namespace nicasim::fpga {

struct SlotAccess {
  static std::vector<Board::Slot>& slots(Board& board) { return board.slots_; }
  static void note_event(Board& board, int slot) { board.eventful_slots_ |= 1U << slot; }
};

}  // namespace nicasim::fpga

using nicasim::fpga::Beat;
using nicasim::fpga::Board;
using nicasim::fpga::BusAccess;
using nicasim::fpga::SlotAccess;
using nicasim::fpga::SlotPins;

namespace {

Board& board(void* handle) {
  return *static_cast<Board*>(handle);
}

std::vector<Board::Slot>& slots(void* handle) {
  return SlotAccess::slots(board(handle));
}

const SlotPins& pins(void* handle, int slot) {
  return slots(handle)[slot].pins;
}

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
  return board(bridge).has_beat(side);
}

void nica_pull_beat(void* bridge, int side, svBitVecVal* beat) {
  const Beat pulled = board(bridge).pull_beat(side);
  std::memcpy(beat, &pulled, sizeof pulled);
}

svBit nica_will_accept(void* bridge, int side) {
  return board(bridge).will_accept(side);
}

void nica_push_beat(void* bridge, int side, const svBitVecVal* beat) {
  Beat pushed;
  std::memcpy(&pushed, beat, sizeof pushed);
  board(bridge).push_beat(side, pushed);
}

svBit nica_start_access(void* bridge, svBit* write, unsigned* address, unsigned* data) {
  // The outputs are copied into traced signals even when there is no access.
  *write = 0;
  *address = *data = 0;
  if (!board(bridge).has_access()) return false;
  const BusAccess access = board(bridge).start_access();
  *write = access.write;
  *address = access.address;
  *data = access.value;
  return true;
}

void nica_finish_access(void* bridge, unsigned data) {
  board(bridge).finish_access(data);
}

void nica_dram_request(void* bridge, svBit write, unsigned address, unsigned long long bytes,
                       const svBitVecVal* data, unsigned char tag) {
  if (write == 0) return board(bridge).read_dram(address, tag);
  Board::DramWord word;
  std::memcpy(word.data(), data, word.size());
  board(bridge).write_dram(address, word, bytes, tag);
}

// `busy` still counts the response, so the port is clocked once more to take it off.
svBit nica_clock_dram(void* bridge, svBit* ready, svBit* busy) {
  const Board::DramStatus status = board(bridge).clock_dram();
  *ready = status.ready;
  *busy = status.busy;
  return status.has_response;
}

unsigned char nica_dram_response(void* bridge, svBitVecVal* data) {
  Board::DramWord word;
  const std::uint8_t tag = board(bridge).take_dram_response(word);
  std::memcpy(data, word.data(), word.size());
  return tag;
}

unsigned nica_loaded_slots(void* bridge) {
  return (1U << slots(bridge).size()) - 1;
}

void nica_deliver(void* bridge, int slot, svBit direction, const svBitVecVal* beat,
                  const svBitVecVal* meta) {
  const auto& lane = pins(bridge, slot).lanes[direction];
  drive(lane.beat_in, beat);
  drive(lane.meta_in, meta);
}

unsigned long long nica_clock_slot(void* bridge, int slot, svBit reset,
                                   const svBitVecVal* control) {
  const Board::Slot& loaded = slots(bridge)[slot];
  drive(loaded.pins.control, control);
  board(bridge).clock(*loaded.model, reset != 0);
  return loaded.pins.status;
}

void nica_offered_beat(void* bridge, int slot, svBit direction, svBitVecVal* beat) {
  sample(pins(bridge, slot).lanes[direction].beat_out, beat);
}

void nica_offered_packet(void* bridge, int slot, svBit direction, svBitVecVal* packet) {
  sample(pins(bridge, slot).lanes[direction].packet_out, packet);
}

unsigned nica_slot_lines(void* bridge, int slot) {
  const std::uint32_t lines = pins(bridge, slot).events[0];
  if (lines != 0) SlotAccess::note_event(board(bridge), slot);
  return lines;
}

void nica_offered_request(void* bridge, int slot, svBitVecVal* request) {
  sample(pins(bridge, slot).dram_request, request);
}

void nica_deliver_word(void* bridge, int slot, const svBitVecVal* data) {
  drive(pins(bridge, slot).dram_data, data);
}

unsigned long long nica_earliest_wake(void* bridge) {
  nicasim::fpga::Cycle earliest = nicasim::fpga::kNever;
  for (const auto& slot : slots(bridge)) earliest = std::min(earliest, slot.pins.wake_at);
  return earliest;
}
