#include "driver/card/card.h"

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>
#include <span>

#include "driver/abi/tenant_protocol.h"
#include "driver/card/catalog.h"
#include "hw/registers.h"

namespace nicasim::card {
namespace {

constexpr std::uint16_t kRocePort = 4791;

std::uint32_t number_of(InstanceId instance) {
  return instance % hw::card::kInstances;
}

RegisterMap identify(RegisterBus& bus) {
  const std::uint32_t capability = bus.read(hw::card::kCapability);
  if (hw::card::kCapabilitySignature.decode(capability) == hw::card::kSignature) {
    return RegisterMap::kExtended;
  }
  const std::uint32_t vendor = bus.read(hw::card::kVendorId);
  if (vendor == hw::card::kVendor) return RegisterMap::kOriginal;
  throw Refusal(ENODEV,
                fmt::format("the card holds no NICA image: its vendor id is {:#x}", vendor));
}

std::vector<Slot> find_slots(RegisterBus& bus, RegisterMap map) {
  const std::uint32_t count =
      map == RegisterMap::kOriginal
          ? 1
          : hw::card::kCapabilitySlots.decode(bus.read(hw::card::kCapability));
  std::vector<Slot> slots;
  for (std::uint32_t index = 0; index < count; ++index) {
    if (const auto slot = Slot::probe(bus, map, index)) slots.push_back(*slot);
  }
  return slots;
}

// The first octet is the most significant.
std::uint64_t number_from(std::span<const std::uint8_t> octets) {
  std::uint64_t number = 0;
  for (const std::uint8_t octet : octets) number = number << 8 | octet;
  return number;
}

}  // namespace

Card::Card(RegisterBus& bus, Steering steering)
    : bus_(bus),
      map_(identify(bus)),
      steering_(steering),
      n2h_(bus, map_, Direction::kNetToHost),
      h2n_(bus, map_, Direction::kHostToNet),
      ring_contexts_(bus, map_, hw::card::kRingGateway),
      slots_(find_slots(bus, map_)) {
  // The flow tables cannot be listed, so another manager's entries could never be taken back.
  if (n2h_.enabled() || h2n_.enabled()) {
    throw Refusal(EBUSY, "the card has another manager, or had one that crashed; reset it first");
  }
  for (const Slot& slot : slots_) {
    std::deque<InstanceId>& ids = free_instances_.emplace_back();
    for (std::uint32_t number = 0; number < hw::card::kInstances; ++number) {
      ids.push_back(slot.index() * hw::card::kInstances + number);
    }
  }
  for (RingId id = 1; id < hw::card::kRings; ++id) free_rings_.push_back({id, nullptr});
  if (map_ == RegisterMap::kOriginal) set_ring_source();
  n2h_.enable(steering);
  h2n_.enable(steering);
}

void Card::shut_down() {
  while (!instances_.empty()) destroy_instance(instances_.begin()->first);
  n2h_.disable();
  h2n_.disable();
}

std::vector<abi::SlotRecord> Card::list_slots() {
  std::vector<abi::SlotRecord> records;
  for (const Slot& slot : slots_) {
    const auto available = static_cast<std::uint32_t>(free_instances_[records.size()].size());
    records.push_back({slot.uuid(), hw::card::kInstances - available, hw::card::kInstances});
  }
  return records;
}

std::uint32_t Card::classes() const {
  if (map_ == RegisterMap::kOriginal) {
    throw Refusal(EOPNOTSUPP, "an original card's traffic classes are left as they are");
  }
  return hw::card::kClasses;
}

std::uint32_t Card::weight(std::uint32_t traffic_class) {
  check_class(traffic_class);
  return h2n_.quantum(traffic_class);
}

void Card::set_weight(std::uint32_t traffic_class, std::uint32_t weight) {
  check_class(traffic_class);
  if (weight == 0 || weight > abi::kMaxWeight) {
    throw Refusal(EINVAL, fmt::format("a weight is from 1 to {}", abi::kMaxWeight));
  }
  n2h_.set_quantum(traffic_class, weight);
  h2n_.set_quantum(traffic_class, weight);
}

std::optional<std::uint32_t> Card::class_of(InstanceId instance) const {
  if (map_ == RegisterMap::kOriginal) return std::nullopt;
  const std::uint32_t low_bits = instance % hw::card::kClasses;
  return low_bits == hw::card::kClasses - 1 ? 0 : low_bits;
}

void Card::check_class(std::uint32_t traffic_class) const {
  if (traffic_class >= classes()) {
    throw Refusal(EINVAL, fmt::format("there is no class {}", traffic_class));
  }
}

std::vector<NamedCounter> Card::counters() {
  if (map_ == RegisterMap::kOriginal) {
    throw Refusal(EOPNOTSUPP, "the addresses of an original card's counters are not known");
  }
  return read_counters(bus_, slots_);
}

Monitor Card::monitor() {
  if (map_ == RegisterMap::kOriginal) {
    throw Refusal(EOPNOTSUPP, "an original card's sigmon has other registers");
  }
  return {bus_, slots_};
}

InstanceId Card::create_instance(const Uuid& ikernel, std::uint32_t log_dram_size,
                                 ClassSet classes) {
  int error = ENOENT;
  const char* problem = "is in no slot";
  for (std::size_t position = 0; position < slots_.size(); ++position) {
    Slot& slot = slots_[position];
    if (slot.uuid() != ikernel) continue;
    const DramRegion region = dram_.find(log_dram_size);

    std::deque<InstanceId>& ids = free_instances_[position];
    const auto id = std::ranges::find_if(
        ids, [&](InstanceId each) { return classes.test(class_of(each).value_or(0)); });
    if (id == ids.end()) {
      error = ENOSPC;
      problem = ids.empty() ? "has no instance left" : "has no instance left in the tenant's class";
    } else if (ever_used_.contains(*id) && !slot.drain()) {
      error = EBUSY;
      problem = "has stalled with packets of earlier instances inside";
    } else {
      const InstanceId instance = *id;
      slot.clear(number_of(instance));
      slot.give_dram(number_of(instance), region);
      dram_.take(instance, region);
      ids.erase(id);
      ever_used_.insert(instance);
      instances_[instance] = position;
      return instance;
    }
  }
  throw Refusal(error, fmt::format("the ikernel {} {}", ikernel_name(ikernel), problem));
}

void Card::destroy_instance(InstanceId instance) {
  for (auto next = flows_.begin(); next != flows_.end();) {
    const Flow flow = (next++)->second;
    if (flow.instance == instance) detach(instance, flow.endpoint);
  }
  for (auto next = rings_.begin(); next != rings_.end();) {
    const auto [id, ring] = *next++;
    if (ring.instance == instance) destroy_ring(id);
  }
  try {
    slot_of(instance).clear(number_of(instance));  // stops whatever it sends of its own accord
  } catch (const Refusal&) {
    // A busy ikernel must not keep its owner from leaving. The next owner's clear is binding.
  }
  if (dram_.release(instance)) slot_of(instance).take_dram(number_of(instance));
  free_instances_[instances_.at(instance)].push_back(instance);
  instances_.erase(instance);
}

std::optional<std::uint32_t> Card::access(InstanceId instance, std::uint32_t address,
                                          std::optional<std::uint32_t> value) {
  return slot_of(instance).access(number_of(instance), address, value);
}

FlowIds Card::attach(InstanceId instance, Endpoint endpoint) {
  endpoint = masked(endpoint);
  if (endpoint.port == kRocePort) {
    throw Refusal(EPERM, fmt::format("port {} carries RoCE, which always bypasses", kRocePort));
  }
  if (flows_.contains(endpoint.key())) {
    throw Refusal(EADDRINUSE, fmt::format("port {} is attached already", endpoint.port));
  }

  const std::uint32_t slot = slot_of(instance).index();
  const auto h2n = h2n_.insert(endpoint, slot, number_of(instance));
  const auto n2h = h2n ? n2h_.insert(endpoint, slot, number_of(instance)) : std::nullopt;
  if (!n2h) {
    if (h2n) h2n_.remove(endpoint);
    throw Refusal(ENOSPC, fmt::format("the flow table has no room for port {}", endpoint.port));
  }
  const FlowIds ids{.h2n = *h2n, .n2h = *n2h};
  flows_[endpoint.key()] = {instance, endpoint, ids};
  return ids;
}

void Card::detach(InstanceId instance, Endpoint endpoint) {
  endpoint = masked(endpoint);
  const auto flow = flows_.find(endpoint.key());
  if (flow == flows_.end() || flow->second.instance != instance) {
    throw Refusal(ENOENT,
                  fmt::format("port {} is not attached to instance {}", endpoint.port, instance));
  }
  n2h_.remove(endpoint);
  h2n_.remove(endpoint);
  flows_.erase(flow);
}

RingId Card::create_ring(InstanceId instance, const RingDestination& destination) {
  Slot& slot = slot_of(instance);
  const RingId id = take_free_ring();
  store_ring_context(id, destination);
  slot.open_ring(id, number_of(instance));
  rings_[id] = {instance, destination.qp_number};
  return id;
}

void Card::set_credit_limit(RingId ring, std::uint16_t limit) {
  Ring& state = rings_.at(ring);
  slot_of(state.instance).set_credit_limit(ring, number_of(state.instance), limit);
  state.credit_limit = limit;
}

// The context stays, so that messages already queued still go where their sender meant them to.
// On the original map an ikernel may ignore its credits, so there the ring is made to lead nowhere.
void Card::destroy_ring(RingId ring) {
  Slot& slot = slot_of(rings_.at(ring).instance);
  slot.close_ring(ring);
  if (map_ == RegisterMap::kOriginal) store_ring_context(ring, {});
  rings_.erase(ring);
  free_rings_.push_back({ring, &slot});
}

RingId Card::take_free_ring() {
  if (free_rings_.empty()) throw Refusal(ENOSPC, "every ring is in use");
  std::set<const Slot*> stalled;
  for (auto ring = free_rings_.begin(); ring != free_rings_.end(); ++ring) {
    if (stalled.contains(ring->last_user)) continue;
    if (ring->last_user == nullptr || ring->last_user->drain_ring_messages()) {
      const RingId id = ring->id;
      free_rings_.erase(ring);
      return id;
    }
    stalled.insert(ring->last_user);
  }
  throw Refusal(EBUSY, "messages for every free ring are still queued");
}

void Card::store_ring_context(RingId ring, const RingDestination& destination) {
  const std::uint64_t mac = number_from(destination.mac);
  ring_contexts_.write(hw::ring::kDestinationMacLow, static_cast<std::uint32_t>(mac));
  ring_contexts_.write(hw::ring::kDestinationMacHigh, mac >> 32);
  ring_contexts_.write(hw::ring::kDestinationIp, destination.address);
  ring_contexts_.write(hw::ring::kQpNumber, destination.qp_number);
  ring_contexts_.write(hw::ring::kPsn, 0);
  ring_contexts_.write(hw::ring::kStore, ring);
}

// A real card keeps what its last user set.
void Card::set_ring_source() {
  const std::uint64_t mac = number_from(abi::kFpgaMac);
  ring_contexts_.write(hw::ring::kSourceMacLow, static_cast<std::uint32_t>(mac));
  ring_contexts_.write(hw::ring::kSourceMacHigh, mac >> 32);
  ring_contexts_.write(hw::ring::kSourceIp, number_from(abi::kFpgaAddress));
}

Slot& Card::slot_of(InstanceId instance) {
  return slots_[instances_.at(instance)];
}

Endpoint Card::masked(Endpoint endpoint) const {
  if (steering_ != Steering::kAddressAndPort) endpoint.address = 0;
  if (steering_ == Steering::kAllUdp) endpoint.port = 0;
  return endpoint;
}

}  // namespace nicasim::card
