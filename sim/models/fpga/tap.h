// What crosses the bridge, for whoever keeps a journal of it or checks one.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "sim/models/fpga/beat.h"

namespace nicasim::fpga {

enum class Port : std::uint8_t { kFromHost, kFromNet, kToHost, kToNet };

// Cycles never go back. All calls but the last two come from inside a model, and must not throw.
class Tap {
 public:
  virtual ~Tap() = default;

  virtual void beat(Cycle now, Port port, const Beat& beat) = 0;
  // An output port will not be ready in the next cycle.
  virtual void refusal(Cycle now, Port port) = 0;
  virtual void access_started(Cycle now, BusAccess access) = 0;
  virtual void access_finished(Cycle now, BusAccess access) = 0;
  // DRAM's responses follow from these. `bytes` has a bit for each byte written.
  virtual void dram_read(Cycle now, std::uint32_t address) = 0;
  virtual void dram_write(Cycle now, std::uint32_t address, std::uint64_t bytes,
                          std::span<const std::uint8_t, kBeatBytes> data) = 0;

  virtual void fault(Cycle now, std::string_view message) = 0;
  // Nothing more happens in the cycles up to `last`.
  virtual void passed(Cycle last) = 0;
};

}  // namespace nicasim::fpga
