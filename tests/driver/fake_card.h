#pragma once

#include <map>
#include <set>

#include "driver/card/seams.h"
#include "driver/card/types.h"
#include "hw/registers.h"

namespace nicasim::card {

inline constexpr std::uint32_t kSlot = hw::card::kSlotStride;
inline constexpr std::uint32_t kIkernelGateway = kSlot + hw::slot::kGateway;
inline constexpr std::uint32_t kN2hTable = hw::card::kN2hBase + hw::path::kFlowGateway;
inline constexpr std::uint32_t kH2nTable = hw::card::kH2nBase + hw::path::kFlowGateway;
inline constexpr const Uuid& kThreshold = hw::threshold::kDescription.uuid;

// Plain memory with one slot, whose gateways finish at once and read as 1 unless told otherwise.
class FakeCard : public RegisterBus, public QpDirectory {
 public:
  using Target = std::pair<std::uint32_t, std::uint32_t>;  // a gateway, and an address behind it

  FakeCard() {
    memory[hw::card::kCapability] = hw::card::kCapabilitySignature.encode(hw::card::kSignature) |
                                    hw::card::kCapabilitySlots.encode(1);
    for (std::size_t at = 0; at < kThreshold.size(); ++at) {
      memory[kSlot + at / 4 * 4] |= std::uint32_t{kThreshold[at]} << (at % 4 * 8);
    }
  }

  std::uint32_t read(std::uint32_t address) override { return memory[address]; }

  void write(std::uint32_t address, std::uint32_t value) override {
    memory[address] = value;
    if (!gateways.contains(address)) return;
    const bool go = hw::gateway::kCommandGo.decode(value) != 0;
    memory[address + hw::gateway::kDone] = go;
    if (!go) return;
    const Target target{address, hw::gateway::kCommandAddress.decode(value)};
    ++accesses[target];
    memory[address + hw::gateway::kDataOut] = reads_zero.contains(target) ? 0 : 1;
    memory[address + hw::gateway::kStatus] =
        busy.contains(target) ? hw::gateway::kTimedOut : hw::gateway::kOk;
  }

  std::optional<pid_t> owner_of(std::uint32_t qp_number) override {
    if (!qps.contains(qp_number)) return std::nullopt;
    return qps.at(qp_number);
  }

  std::map<std::uint32_t, std::uint32_t> memory;
  std::set<std::uint32_t> gateways{kN2hTable, kH2nTable, hw::card::kRingGateway, kIkernelGateway};
  std::set<Target> reads_zero;
  std::set<Target> busy;
  std::map<Target, int> accesses;
  std::map<std::uint32_t, pid_t> qps;
};

}  // namespace nicasim::card
