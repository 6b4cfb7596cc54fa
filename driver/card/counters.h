#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "driver/card/seams.h"
#include "driver/card/slot.h"

namespace nicasim::card {

struct NamedCounter {
  std::string name;
  std::uint64_t value;
};

std::uint64_t read_counter(RegisterBus& bus, std::uint32_t address);

// Those of both paths and of every slot, under the names that they have in stats.json.
std::vector<NamedCounter> read_counters(RegisterBus& bus, const std::vector<Slot>& slots);

}  // namespace nicasim::card
