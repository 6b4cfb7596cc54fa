#include "driver/card/counters.h"

#include <fmt/core.h>

#include "driver/card/catalog.h"
#include "hw/registers.h"

namespace nicasim::card {

std::uint64_t read_counter(RegisterBus& bus, std::uint32_t address) {
  const std::uint64_t low = bus.read(address);  // latches the high word
  return low | std::uint64_t{bus.read(address + 4)} << 32;
}

std::vector<NamedCounter> read_counters(RegisterBus& bus, const std::vector<Slot>& slots) {
  std::vector<NamedCounter> counters;
  const auto add = [&](const std::string& scope, std::uint32_t base,
                       std::span<const hw::Counter> block) {
    for (const hw::Counter& counter : block) {
      counters.push_back(
          {fmt::format("{}.{}", scope, counter.name), read_counter(bus, base + counter.offset)});
    }
  };

  add("n2h", hw::card::kN2hBase, hw::path::kCounters);
  add("h2n", hw::card::kH2nBase, hw::path::kCounters);
  for (const Slot& slot : slots) {
    const hw::Ikernel* ikernel = find_ikernel(slot.uuid());
    const std::string scope = ikernel != nullptr ? fmt::format("slots.{}", ikernel->name)
                                                 : fmt::format("slots.{}", slot.index());
    add(scope + ".n2h", slot.base() + hw::slot::kN2hCounters, hw::lane::kCounters);
    add(scope + ".h2n", slot.base() + hw::slot::kH2nCounters, hw::lane::kCounters);
    add(scope, slot.base(), hw::slot::kCounters);
    if (ikernel != nullptr) add(scope, slot.base(), ikernel->events);
  }
  return counters;
}

}  // namespace nicasim::card
