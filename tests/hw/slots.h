// The ikernels that the tests of the shell put in its slots.
#pragma once

#include "ikernels/rogue/plugin_description.h"
#include "sim/kit/bench.h"

namespace nicasim::kit {

namespace rogue = hw::plugin;

// The first three are a bench's default, and as in the synthesizable top.
enum SlotIndex : unsigned { kPassthroughSlot, kThresholdSlot, kEchoSlot, kRogueSlot, kEmptySlot };

inline std::vector<std::string> shipped_ikernels() {
  return BenchConfig().ikernels;
}

inline std::vector<std::string> all_ikernels() {
  std::vector<std::string> names = shipped_ikernels();
  names.emplace_back(NICASIM_ROGUE_PLUGIN);
  return names;
}

inline BenchConfig with_rogue(BenchConfig config = {}) {
  config.ikernels = all_ikernels();
  return config;
}

}  // namespace nicasim::kit
