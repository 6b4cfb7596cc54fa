// What surrounds the FPGA, as its RTL sees it. The functions that hw/dpi imports call this, and
// the bridge implements it.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "sim/core/card_memory.h"
#include "sim/rtl/plugin/interface.h"

namespace nicasim::fpga {

inline constexpr std::size_t kBeatBytes = 64;

// Laid out as axis_t is in DPI calls.
struct Beat {
  std::array<std::uint8_t, kBeatBytes> data;
  std::uint64_t keep;
  std::uint32_t id;
  std::uint32_t last;
};

struct BusAccess {
  bool write;
  std::uint32_t address;
  std::uint32_t value;
};

// Every call comes from inside a rising clock edge, and must not throw.
class Board {
 public:
  using DramWord = std::array<std::uint8_t, kBeatBytes>;

  using DramStatus = CardMemory::Status;

  struct Slot {
    std::unique_ptr<SlotModel> model;
    SlotPins pins;
  };

  // The Ethernet ports. Side 0 faces the host, and side 1 the network.
  virtual bool has_beat(int side) = 0;
  virtual Beat pull_beat(int side) = 0;
  virtual bool will_accept(int side) = 0;
  virtual void push_beat(int side, const Beat& beat) = 0;

  // The register bus carries one access at a time.
  virtual bool has_access() = 0;
  virtual BusAccess start_access() = 0;
  virtual void finish_access(std::uint32_t value_read) = 0;

  // Card memory. `bytes` has a bit for each byte written, and a response returns its tag.
  virtual void read_dram(std::uint32_t address, std::uint8_t tag) = 0;
  virtual void write_dram(std::uint32_t address, const DramWord& data, std::uint64_t bytes,
                          std::uint8_t tag) = 0;
  virtual DramStatus clock_dram() = 0;
  virtual std::uint8_t take_dram_response(DramWord& data) = 0;

  // Gives a slot's model its edge.
  virtual void clock(Model& model, bool reset) = 0;

 protected:
  ~Board() = default;

  // The shell reads and drives the slots' pins many times in a cycle, so it does so directly.
  friend struct SlotAccess;
  std::vector<Slot> slots_;
  unsigned eventful_slots_ = 0;  // a bit for each slot that has had an event in this cycle
};

}  // namespace nicasim::fpga
