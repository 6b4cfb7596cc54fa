#include "driver/card/slot.h"

#include <bit>

#include "driver/card/catalog.h"
#include "driver/card/counters.h"
#include "driver/card/errors.h"
#include "hw/registers.h"

namespace nicasim::card {
namespace {

namespace slot = hw::slot;
namespace lane = hw::lane;

// Time for a full queue to empty, yet short enough that a stalled ikernel holds up no other client.
constexpr int kDrainPolls = 1000;
// Enough for the largest region while every slot floods the slowest memory.
constexpr int kMmuPolls = 1 << 24;

}  // namespace

Slot::Slot(RegisterBus& bus, RegisterMap map, std::uint32_t index)
    : bus_(bus), map_(map), index_(index), gateway_(bus, map, base() + slot::kGateway) {}

std::optional<Slot> Slot::probe(RegisterBus& bus, RegisterMap map, std::uint32_t index) {
  Slot found(bus, map, index);
  for (std::uint32_t at = 0; at < found.uuid_.size(); at += 4) {
    const std::uint32_t word = bus.read(found.base() + slot::kUuid + at);
    if (at == 0 && word == hw::card::kUnmapped) return std::nullopt;
    for (std::uint32_t byte = 0; byte < 4; ++byte) found.uuid_[at + byte] = word >> (8 * byte);
  }
  return found;
}

std::uint32_t Slot::base() const {
  return (index_ + 1) * hw::card::kSlotStride;
}

std::optional<std::uint32_t> Slot::access(std::uint32_t number, std::uint32_t address,
                                          std::optional<std::uint32_t> value) {
  // Anything higher would wrap round to another register.
  if (address >= hw::gateway::kClearAddress) return std::nullopt;
  gateway_.select_instance(number);
  return gateway_.access(address, value);
}

void Slot::clear(std::uint32_t number) {
  gateway_.select_instance(number);
  if (map_ == RegisterMap::kExtended) {
    gateway_.access(hw::gateway::kClearAddress, 0);  // an ikernel without state need not know it
  } else if (const hw::Ikernel* known = find_ikernel(uuid_);
             known != nullptr && known->ring_register) {
    gateway_.access(*known->ring_register, 0);
  }
}

void Slot::give_dram(std::uint32_t number, DramRegion region) {
  using namespace hw::card;
  const hw::Ikernel* known = find_ikernel(uuid_);
  if (region.bytes == 0) {
    if (map_ == RegisterMap::kExtended || known == nullptr || known->log_dram_size == 0) return;
    throw Refusal(EINVAL, "without DRAM of its own, this ikernel would use that of others");
  }

  // First, because the ikernel may refuse, and then the instance must be left with no memory.
  if (known != nullptr && known->dram_register) {
    access(number, *known->dram_register, log_dram_words(region.bytes));
  }
  const std::uint32_t log_size =
      map_ == RegisterMap::kExtended ? std::countr_zero(region.bytes) : 0;
  write_mmu_entry(number, kMmuEntryBase.encode(region.base >> kMinLogDramSize) |
                              kMmuEntryLogSize.encode(log_size));
}

void Slot::take_dram(std::uint32_t number) {
  write_mmu_entry(number, 0);
}

void Slot::write_mmu_entry(std::uint32_t number, std::uint32_t entry) {
  bus_.write(hw::card::kMmuEntry + 4 * (index_ * hw::card::kInstances + number), entry);
  if (map_ == RegisterMap::kOriginal) return;
  for (int poll = 0; poll < kMmuPolls; ++poll) {
    if (bus_.read(hw::card::kMmuBusy) == 0) return;
  }
  throw CardLost("the MMU stays busy");
}

void Slot::open_ring(RingId ring, std::uint32_t owner) {
  bus_.write(base() + slot::kCredit, credit_word(ring, owner, 0) | slot::kCreditReset.encode(1));
}

void Slot::set_credit_limit(RingId ring, std::uint32_t owner, std::uint16_t limit) {
  bus_.write(base() + slot::kCredit, credit_word(ring, owner, limit));
}

// An original ring cannot be closed, but a count and a limit of 0 leave it no credit.
void Slot::close_ring(RingId ring) {
  const hw::Field how = map_ == RegisterMap::kExtended ? slot::kCreditClose : slot::kCreditReset;
  bus_.write(base() + slot::kCredit, slot::kCreditRing.encode(ring) | how.encode(1));
}

std::uint32_t Slot::credit_word(RingId ring, std::uint32_t owner, std::uint16_t limit) const {
  const std::uint32_t word = slot::kCreditRing.encode(ring) | slot::kCreditLimit.encode(limit);
  if (map_ == RegisterMap::kOriginal) return word;
  return word | slot::kCreditOwned.encode(1) | slot::kCreditOwner.encode(owner);
}

// Inputs first: a packet from either side may leave by the other.
bool Slot::drain() {
  if (map_ == RegisterMap::kOriginal) return true;
  return drain_input(slot::kN2hCounters) && drain_input(slot::kH2nCounters) &&
         drain_output(slot::kN2hCounters) && drain_output(slot::kH2nCounters);
}

bool Slot::drain_ring_messages() {
  return map_ == RegisterMap::kOriginal || drain_output(slot::kN2hCounters);
}

bool Slot::drain_input(std::uint32_t lane) {
  return await_count(lane + lane::kConsumed, counter(lane + lane::kAccepted));
}

bool Slot::drain_output(std::uint32_t lane) {
  const std::uint64_t datagrams = counter(lane + lane::kEmittedUdp);
  return await_count(lane + lane::kForwarded, datagrams + counter(lane + lane::kEmittedRing));
}

bool Slot::await_count(std::uint32_t offset, std::uint64_t count) {
  for (int poll = 0; poll < kDrainPolls; ++poll) {
    if (counter(offset) >= count) return true;
  }
  return false;
}

std::uint64_t Slot::counter(std::uint32_t offset) {
  return read_counter(bus_, base() + offset);
}

}  // namespace nicasim::card
