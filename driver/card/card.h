// Programs the FPGA: hands out ikernel instances, flows and rings. Who may ask is not its concern.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <set>
#include <vector>

#include "driver/card/counters.h"
#include "driver/card/device.h"
#include "driver/card/dram_pool.h"
#include "driver/card/monitor.h"
#include "driver/card/path.h"
#include "driver/card/slot.h"

namespace nicasim::card {

// Freeing never waits. An id joins the back of a queue, and before it is given out again its slot
// is drained, so that no packet of the last owner reaches the next.
class Card final : public Device {
 public:
  // Enables both directions of a card that nobody else is using.
  explicit Card(RegisterBus& bus, Steering steering = Steering::kAddressAndPort);

  // Frees everything, and leaves all traffic to bypass.
  void shut_down();

  RegisterMap register_map() const { return map_; }
  std::vector<NamedCounter> counters();
  Monitor monitor();

  // The weight of each traffic class, the same in both directions. The last class is for bypass
  // traffic. On the original map these are refused.
  std::uint32_t classes() const;
  std::uint32_t weight(std::uint32_t traffic_class);
  void set_weight(std::uint32_t traffic_class, std::uint32_t weight);
  std::optional<std::uint32_t> class_of(InstanceId instance) const;

  Card* card() override { return this; }
  std::vector<abi::SlotRecord> list_slots() override;

  InstanceId create_instance(const Uuid& ikernel, std::uint32_t log_dram_size = 0,
                             ClassSet classes = kAnyClass) override;
  void destroy_instance(InstanceId instance) override;
  std::optional<std::uint32_t> access(InstanceId instance, std::uint32_t address,
                                      std::optional<std::uint32_t> value) override;

  FlowIds attach(InstanceId instance, Endpoint endpoint) override;
  void detach(InstanceId instance, Endpoint endpoint) override;
  const std::map<std::uint64_t, Flow>& flows() const override { return flows_; }

  RingId create_ring(InstanceId instance, const RingDestination& destination) override;
  void set_credit_limit(RingId ring, std::uint16_t limit) override;
  void destroy_ring(RingId ring) override;
  const std::map<RingId, Ring>& rings() const override { return rings_; }

 private:
  struct FreeRing {
    RingId id;
    Slot* last_user;
  };

  Slot& slot_of(InstanceId instance);
  void check_class(std::uint32_t traffic_class) const;
  Endpoint masked(Endpoint endpoint) const;
  RingId take_free_ring();
  void store_ring_context(RingId ring, const RingDestination& destination);
  void set_ring_source();

  RegisterBus& bus_;
  const RegisterMap map_;
  const Steering steering_;
  Path n2h_;
  Path h2n_;
  Gateway ring_contexts_;
  std::vector<Slot> slots_;

  std::map<InstanceId, std::size_t> instances_;         // to its position in slots_
  std::vector<std::deque<InstanceId>> free_instances_;  // by that position, longest unused first
  std::set<InstanceId> ever_used_;
  std::map<std::uint64_t, Flow> flows_;  // by Endpoint::key
  std::map<RingId, Ring> rings_;
  std::deque<FreeRing> free_rings_;
  DramPool dram_;
};

}  // namespace nicasim::card
