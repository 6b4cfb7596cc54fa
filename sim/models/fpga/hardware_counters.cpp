#include "sim/models/fpga/hardware_counters.h"

#include <string>

#include "hw/registers.h"
#include "sim/models/fpga/bridge.h"

namespace nicasim::fpga {

Counters read_hardware_counters(Bridge& bridge) {
  Counters counters;
  const auto read = [&](const std::string& prefix, std::uint32_t base,
                        std::span<const hw::Counter> block) {
    for (const hw::Counter& counter : block) {
      const std::uint64_t low = bridge.read(base + counter.offset);
      const std::uint64_t high = bridge.read(base + counter.offset + 4);
      counters[prefix + std::string(counter.name)] = high << 32 | low;
    }
  };

  read("n2h.", hw::card::kN2hBase, hw::path::kCounters);
  read("h2n.", hw::card::kH2nBase, hw::path::kCounters);
  std::uint32_t base = 0;
  for (const hw::Ikernel& ikernel : bridge.ikernels()) {
    base += hw::card::kSlotStride;
    const std::string prefix = "slots." + std::string(ikernel.name) + ".";
    read(prefix + "n2h.", base + hw::slot::kN2hCounters, hw::lane::kCounters);
    read(prefix + "h2n.", base + hw::slot::kH2nCounters, hw::lane::kCounters);
    read(prefix, base, hw::slot::kCounters);
    read(prefix, base, ikernel.events);
  }
  return counters;
}

}  // namespace nicasim::fpga
