// Programs the FPGA: hands out ikernel instances, flows and rings. Who may ask is not its concern.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <set>
#include <vector>

#include "driver/manager/counters.h"
#include "driver/manager/errors.h"
#include "driver/manager/path.h"
#include "driver/manager/slot.h"

namespace nicasim::manager {

struct Flow {
  InstanceId instance;
  Endpoint endpoint;
  FlowIds ids;
};

struct Ring {
  InstanceId instance;
  std::uint32_t qp_number;
  std::uint16_t credit_limit = 0;
};

// Failures are Refusal or CardLost. Ids passed in must be ones that the card gave out.
//
// Freeing never waits. An id joins the back of a queue, and before it is given out again its slot
// is drained, so that no packet of the last owner reaches the next.
class Card {
 public:
  // Enables both directions of a card that nobody else is using.
  explicit Card(RegisterBus& bus, Steering steering = Steering::kAddressAndPort);

  // Frees everything, and leaves all traffic to bypass.
  void shut_down();

  RegisterMap register_map() const { return map_; }
  std::vector<Uuid> slots() const;  // the ikernel of each slot that has one
  std::size_t free_instances(std::size_t position) const {
    return free_instances_[position].size();
  }
  std::vector<NamedCounter> counters();

  InstanceId create_instance(const Uuid& ikernel, std::uint32_t log_dram_size = 0);
  void destroy_instance(InstanceId instance);  // with its flows and rings
  const Uuid& ikernel_of(InstanceId instance) const;

  // Writes `value` if there is one, else reads. Gives nothing if there is no such register.
  std::optional<std::uint32_t> access(InstanceId instance, std::uint32_t address,
                                      std::optional<std::uint32_t> value);
  // The same, but a register that is not there is refused with ENXIO.
  std::uint32_t read_register(InstanceId instance, std::uint32_t address);
  void write_register(InstanceId instance, std::uint32_t address, std::uint32_t value);

  FlowIds attach(InstanceId instance, Endpoint endpoint);
  void detach(InstanceId instance, Endpoint endpoint);
  const std::map<std::uint64_t, Flow>& flows() const { return flows_; }

  // A new ring has no credit. `limit` is the count of messages it may have sent, modulo 65536.
  RingId create_ring(InstanceId instance, const RingDestination& destination);
  void set_credit_limit(RingId ring, std::uint16_t limit);
  void destroy_ring(RingId ring);
  const std::map<RingId, Ring>& rings() const { return rings_; }

 private:
  struct FreeRing {
    RingId id;
    Slot* last_user;
  };

  Slot& slot_of(InstanceId instance);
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
};

}  // namespace nicasim::manager
