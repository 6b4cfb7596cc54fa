#include "sim/kit/reference_slot.h"

#include <algorithm>
#include <utility>

#include "sim/core/frame.h"
#include "sim/kit/frames.h"

namespace nicasim::kit {

ReferenceSlot::ReferenceSlot(const hw::Ikernel& description, model::Factory make,
                             Counters& counters, std::function<void(const Emission&)> emit)
    : description_(description),
      prefix_("slots." + std::string(description.name) + "."),
      counters_(counters),
      emit_(std::move(emit)),
      ikernel_(make(*this)) {
  for (unsigned owner = 0; owner < hw::card::kInstances; ++owner) {
    write(owner, hw::gateway::kClearAddress, 0);
  }
}

void ReferenceSlot::deliver(Direction direction, model::Packet packet) {
  count(direction, "accepted");
  count(direction, "consumed");
  cause_ = direction;
  direction == kToHost ? ikernel_->from_net(packet) : ikernel_->from_host(packet);
  cause_.reset();
  work();
}

std::optional<std::uint32_t> ReferenceSlot::read(unsigned owner, std::uint32_t address) {
  const auto value = ikernel_->read(owner, address);
  work();
  return value;
}

void ReferenceSlot::write(unsigned owner, std::uint32_t address, std::uint32_t value) {
  if (address == hw::gateway::kClearAddress) {
    ikernel_->clear(owner);
  } else {
    ikernel_->write(owner, address, value);
  }
  work();
}

void ReferenceSlot::write_credit(std::uint32_t value) {
  using namespace hw::slot;
  const unsigned ring = kCreditRing.decode(value);
  if (ring == 0 || ring >= hw::card::kRings) return;
  Grant& grant = grants_[ring];
  grant.open = kCreditClose.decode(value) == 0;
  grant.limit = kCreditLimit.decode(value);
  grant.owner.reset();
  if (kCreditOwned.decode(value) != 0) grant.owner = kCreditOwner.decode(value);
  if (kCreditReset.decode(value) != 0) grant.sent = 0;
  work();
}

void ReferenceSlot::advance(model::Cycle cycle) {
  while (std::max(wake_at_, now_ + 1) <= cycle) {
    now_ = std::max(wake_at_, now_ + 1);
    work();
  }
  now_ = std::max(now_, cycle);
}

void ReferenceSlot::add_unpredicted_counters(std::vector<std::string>& names) const {
  // RTL is free to use its memory otherwise than its model does.
  for (const hw::Counter& counter : hw::slot::kCounters) {
    names.push_back(prefix_ + std::string(counter.name));
  }
  for (const hw::Counter& event : description_.events) {
    if (!ikernel_->predicts(event.name)) names.push_back(prefix_ + std::string(event.name));
  }
}

std::optional<std::string_view> ReferenceSlot::drop_reason(Direction direction,
                                                           const model::Packet& packet) const {
  if (packet.ring == 0) {
    const std::size_t headers = kHeaderBytes + (packet.tag ? kTagBytes : 0);
    if (headers + packet.payload.size() > kMaxFrameBytes) return "drops.too_long";
    if (packet.destination.port == kRocePort) return "drops.roce_port";
    return {};
  }
  const Grant& grant = grants_.at(packet.ring);
  const bool owned = grant.open && grant.owner.value_or(packet.owner) == packet.owner;
  if (packet.payload.size() > hw::card::kRingMessageBytes) return "drops.too_long";
  if (!owned || direction != kToHost) return "drops.ring_not_owned";
  if (!grant.has_credit()) return "drops.ring_no_credit";
  return {};
}

void ReferenceSlot::send(Direction direction, const model::Packet& packet) {
  if (const auto reason = drop_reason(direction, packet)) return count(direction, *reason);
  if (packet.ring != 0) ++grants_[packet.ring].sent;
  count(direction, packet.ring != 0 ? "emitted.ring" : "emitted.udp");
  count(direction, "forwarded");
  emit_({cause_, direction, packet});
}

bool ReferenceSlot::may_send(Direction /*direction*/, unsigned /*owner*/, unsigned ring) const {
  return ring == 0 || grants_.at(ring).has_credit();
}

void ReferenceSlot::count_event(unsigned index) {
  ++counters_[prefix_ + std::string(description_.events[index].name)];
}

void ReferenceSlot::count(Direction direction, std::string_view name) {
  ++counters_[prefix_ + name_of(direction) + "." + std::string(name)];
}

std::optional<model::DramWord> ReferenceSlot::read_dram(unsigned owner, std::uint32_t address) {
  const Memory& memory = memories_.at(owner);
  if (address >= memory.size) return {};
  const auto found = memory.words.find(address);
  return found == memory.words.end() ? model::DramWord{} : found->second;
}

bool ReferenceSlot::write_dram(unsigned owner, std::uint32_t address, const model::DramWord& word,
                               std::uint64_t byte_mask) {
  Memory& memory = memories_.at(owner);
  if (address >= memory.size) return false;
  model::DramWord& stored = memory.words[address];
  for (std::size_t i = 0; i < word.size(); ++i) {
    if ((byte_mask >> i & 1) != 0) stored[i] = word[i];
  }
  return true;
}

}  // namespace nicasim::kit
