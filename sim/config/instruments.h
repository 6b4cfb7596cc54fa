// What a run is asked to keep of its FPGAs.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "sim/core/wave_window.h"

namespace nicasim::replay {

struct Trigger {
  enum class Kind { kDrop, kAssertion, kCredit, kPacket, kDifference };

  Kind kind;
  std::uint32_t packet = 0;

  bool operator==(const Trigger&) const = default;
};

struct WaveOptions {
  fpga::WaveWindow window;          // with triggers, when they count
  std::vector<std::string> scopes;  // all if empty
  std::vector<Trigger> triggers;
  Time around = std::chrono::microseconds(2);  // on each side of the first trigger
  bool vcd = false;
};

struct InstrumentOptions {
  std::optional<WaveOptions> waves;
  bool record = false;

  bool any() const { return waves || record; }
};

}  // namespace nicasim::replay
