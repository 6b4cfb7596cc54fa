#include "tests/hw/mixed_load.h"

#include "sim/core/frame.h"
#include "tests/hw/slots.h"

namespace nicasim::kit {
namespace {

constexpr std::uint16_t kFirstPort = 7000;
constexpr unsigned kInstancesPerSlot = 8;
constexpr std::uint32_t kAmpleCredit = 0xffff;

}  // namespace

MixedLoad::MixedLoad(Card& card, std::uint64_t seed) : traffic_(seed) {
  card.enable();
  const auto add_flow = [&](FlowRule rule) { card.attach(kFirstPort + ports_++, rule); };
  unsigned rings = 0;
  const auto add_ring = [&](Instance owner, std::uint32_t ring_register) {
    card.open_ring(
        owner, ++rings, kAmpleCredit,
        {traffic_.bits() >> 16, traffic_.word(), traffic_.below(1 << 24), traffic_.below(1 << 24)});
    card.write(Gateway::of(owner), ring_register, rings);
  };

  for (unsigned i = 0; i < kInstancesPerSlot; ++i) {
    const auto add_instance = [&](unsigned slot) {
      instances_.push_back({slot, traffic_.below(8) * kInstancesPerSlot + i});
      add_flow({.instance = instances_.back()});
      return instances_.back();
    };
    const Instance passthrough = add_instance(kPassthroughSlot);
    if (traffic_.one_in(2)) add_ring(passthrough, hw::passthrough::kRingId);

    const Instance threshold = add_instance(kThresholdSlot);
    card.write(Gateway::of(threshold), hw::threshold::kThreshold, i == 0 ? 0 : traffic_.word());
    if (traffic_.one_in(2)) add_ring(threshold, hw::threshold::kRingId);

    card.write(Gateway::of(add_instance(kEchoSlot)), hw::echo::kSockperf, i % 2);
  }
  add_flow({.action = hw::flow::kActionBypass});
  add_flow({.action = hw::flow::kActionDrop});
  add_flow({.instance = {kEmptySlot}});
  ++ports_;  // one without a flow
}

Bytes MixedLoad::frame() {
  const std::uint16_t port = kFirstPort + traffic_.below(ports_);
  if (traffic_.one_in(500))
    return traffic_.sound_frame(port, kMaxFrameBytes + traffic_.between(1, 99));
  if (traffic_.one_in(20)) return traffic_.flawed_frame(port, traffic_.between(kMinFrameBytes, 64));
  const std::size_t size = traffic_.frame_size();
  return traffic_.one_in(4) ? traffic_.flawed_frame(port, size) : traffic_.sound_frame(port, size);
}

}  // namespace nicasim::kit
