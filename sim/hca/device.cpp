#include "sim/hca/device.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <bit>

#include "sim/hca/queue_pair.h"

namespace nicasim::hca {
namespace {

constexpr std::uint16_t kPartitionMask = 0x7fff;  // the top bit is the kind of membership
constexpr std::uint64_t kMostOwnPackets = 65536;
// Of completions that are crossing PCIe. The host's own posts give way first.
constexpr std::size_t kBacklogThatHoldsDoorbells = 65536;
constexpr std::size_t kBacklogThatDropsPackets = 2 * kBacklogThatHoldsDoorbells;

HcaConfig checked(HcaConfig config) {
  if (config.gids.size() > abi::limits::kGids) {
    throw std::invalid_argument(fmt::format("{} has {} addresses, and the GID table holds {}",
                                            config.host, config.gids.size(), abi::limits::kGids));
  }
  if (!(config.timing.pcie_gbps > 0)) {
    throw std::invalid_argument(
        fmt::format("the PCIe bandwidth of {} must be positive", config.host));
  }
  return config;
}

// Among a thousand queue pairs, each has left the processor's cache before its next packet. Asked
// for together, its lines cost one wait.
void prefetch(const QueuePair* qp) {
  constexpr std::size_t kLineBytes = 64;
  for (std::size_t offset = 0; qp != nullptr && offset < sizeof *qp; offset += kLineBytes) {
    __builtin_prefetch(reinterpret_cast<const char*>(qp) + offset);
  }
}

template <typename Map>
void forget_expired(Map& map) {
  std::erase_if(map, [](const auto& entry) { return entry.second.expired(); });
}

}  // namespace

Device::Device(Scheduler& time, HcaConfig settings, PortWiring wiring)
    : scheduler(time),
      config(checked(std::move(settings))),
      diagnostics(config.host),
      port(time, config, diagnostics, *this, std::move(wiring)),
      doorbells_(time,
                 [this](std::uint32_t number) {
                   if (QueuePair* qp = queue_pairs.find(number)) qp->fetch_requests();
                 }),
      dma_reads_(time,
                 [this](std::uint32_t number) {
                   if (QueuePair* qp = queue_pairs.find(number)) activate(*qp);
                 }),
      completions_(time, [this](const PostedCompletion& posted) { write_completion(posted); }) {}

void Device::ring_doorbell(const QueuePair& qp) {
  // One round trip reads the requests, and another the start of their data.
  const Timing& timing = config.timing;
  Time due = scheduler.now() + timing.doorbell + 4 * timing.pcie_latency;
  // A program can have requests flushed faster than PCIe carries their completions.
  if (completions_.size() >= kBacklogThatHoldsDoorbells) due = std::max(due, dma_writes_end_);
  doorbells_.push(due, qp.number());
}

void Device::activate(QueuePair& qp) {
  if (std::exchange(qp.has_turn, true)) return;
  active_.push(qp.next_priority(), qp.number());
  port.wake();
}

Time Device::activate_after_dma_read(const QueuePair& qp) {
  const Time due = scheduler.now() + 2 * config.timing.pcie_latency;
  dma_reads_.push(due, qp.number());
  return due;
}

void Device::deactivate(const QueuePair& qp) {
  if (qp.has_turn) active_.remove(qp.number());
}

std::optional<OutgoingPacket> Device::next_packet(PrioritySet open) {
  if (auto packet = own_packets_.pop(open)) return packet;
  while (const auto number = active_.pop(open)) {
    QueuePair* qp = queue_pairs.find(*number);
    if (qp == nullptr) continue;
    if (const std::uint32_t* next = active_.peek(open)) prefetch(queue_pairs.find(*next));
    // Its priority may have changed while it waited.
    if (open != kAllPriorities && !contains(open, qp->next_priority())) {
      active_.push(qp->next_priority(), *number);
      continue;
    }
    qp->has_turn = false;
    if (auto packet = qp->next_packet()) {
      activate(*qp);
      return packet;
    }
  }
  return {};
}

void Device::deliver(const IncomingPacket& packet) {
  const wire::TransportHeaders& headers = packet.headers;
  if ((headers.pkey & kPartitionMask) != (wire::kDefaultPkey & kPartitionMask)) {
    return diagnostics.dropped(Drop::kBadPkey, headers.destination_qp);
  }
  if (completions_.size() >= kBacklogThatDropsPackets) {
    return diagnostics.dropped(Drop::kPcieBacklog, headers.destination_qp);
  }
  const wire::IpAddress& destination = packet.datagram.envelope.destination;
  if (destination.is_multicast()) {
    const auto group = groups_.find(destination);
    if (group == groups_.end() || headers.destination_qp != wire::kMulticastQp) {
      return diagnostics.dropped(Drop::kOtherAddress);
    }
    for (const std::uint32_t member : group->second) queue_pairs.find(member)->receive(packet);
  } else if (headers.destination_qp == kManagementQp && management_handler) {
    deliver_management(packet);
  } else if (QueuePair* qp = queue_pairs.find(headers.destination_qp)) {
    prefetch(qp);
    qp->receive(packet);
  } else if (auto ack = departed.answer(packet)) {
    diagnostics.dropped(Drop::kDuplicate, headers.destination_qp);
    send_own(std::move(*ack));
  } else {
    diagnostics.dropped(Drop::kUnknownQp, headers.destination_qp);
  }
}

void Device::send_management(ManagementDatagram datagram) {
  const ibv_global_route route{.dgid = std::bit_cast<ibv_gid>(datagram.peer),
                               .sgid_index = datagram.gid_index};
  if (!port.can_reach(route)) return diagnostics.dropped(Drop::kNoNeighbour, kManagementQp);
  send_own({.destination = {route},
            .source_qp = kManagementQp,
            .headers = {.opcode = {wire::Service::kUd},
                        .destination_qp = kManagementQp,
                        .psn = management_psn_++ & wire::kMask24,
                        .qkey = kManagementQkey,
                        .source_qp = kManagementQp},
            .payload = std::move(datagram.payload),
            .witness = std::move(datagram.witness)});
}

void Device::send_own(OutgoingPacket packet) {
  if (own_packets_.size() >= kMostOwnPackets) {
    return diagnostics.dropped(Drop::kPortBacklog, packet.source_qp);
  }
  const std::uint8_t priority = port.priority_of(packet.destination);
  own_packets_.push(priority, std::move(packet));
  port.wake();
}

void Device::deliver_management(const IncomingPacket& packet) {
  if (packet.headers.opcode.service != wire::Service::kUd) {
    return diagnostics.dropped(Drop::kWrongService, kManagementQp);
  }
  if (packet.headers.qkey != kManagementQkey) {
    return diagnostics.dropped(Drop::kBadQkey, kManagementQp);
  }
  const wire::Envelope& envelope = packet.datagram.envelope;
  management_handler({port.destination_gid(envelope).value(),
                      envelope.source,
                      {packet.payload.begin(), packet.payload.end()},
                      packet.witness});
}

void Device::charge_dma_write(std::size_t bytes) {
  dma_writes_end_ = std::max(dma_writes_end_, scheduler.now()) + config.timing.pcie_transfer(bytes);
}

void Device::complete(const std::shared_ptr<CompletionSink>& cq, abi::Handle queue,
                      const ibv_wc& completion, bool solicited) {
  charge_dma_write(sizeof(abi::CompletionEntry));
  const std::uint64_t timestamp = scheduler.now() / std::chrono::nanoseconds(1);
  completions_.push(dma_writes_end_ + config.timing.pcie_latency,
                    {cq, {completion, timestamp, queue}, solicited});
}

void Device::discard_completions(std::uint32_t qp_number) {
  completions_.discard(
      [&](const PostedCompletion& posted) { return posted.entry.completion.qp_num == qp_number; });
}

void Device::write_completion(const PostedCompletion& posted) {
  const auto cq = posted.cq.lock();
  if (!cq) return;
  if (cq->push(posted.entry, posted.solicited)) {
    ++diagnostics.traffic.completions;
    return;
  }
  const std::uint32_t number = posted.entry.completion.qp_num;
  diagnostics.failed(fmt::format("qp {}", number), "cq_overrun",
                     "a completion is lost: its CQ has overrun");
  if (QueuePair* qp = queue_pairs.find(number)) qp->enter_error(IBV_EVENT_QP_FATAL);
}

void Device::set_membership(const wire::IpAddress& group, const QueuePair& qp, bool member) {
  if (qp.type() != IBV_QPT_UD || !group.is_multicast()) {
    throw Refusal(EINVAL, "bad_group", "multicast needs a UD queue pair and a multicast GID");
  }
  const auto found = groups_.find(group);
  const bool is_member = found != groups_.end() && found->second.contains(qp.number());
  if (!member) {
    if (!is_member) throw Refusal(EINVAL, "bad_group", "it is not in {}", group.to_string());
    found->second.erase(qp.number());
    if (found->second.empty()) groups_.erase(found);
  } else if (!is_member) {
    if (found == groups_.end() ? groups_.size() == abi::limits::kMulticastGroups
                               : found->second.size() == abi::limits::kQpsPerGroup) {
      throw Refusal(ENOMEM, "limit", "the multicast table is full");
    }
    groups_[group].insert(qp.number());
  }
}

bool Device::is_in_a_group(const QueuePair& qp) const {
  return std::any_of(groups_.begin(), groups_.end(),
                     [&](const auto& group) { return group.second.contains(qp.number()); });
}

void Device::leave_all_groups(const QueuePair& qp) {
  for (auto& [group, members] : groups_) members.erase(qp.number());
  std::erase_if(groups_, [](const auto& group) { return group.second.empty(); });
}

std::shared_ptr<Waker> Device::waker_of(pid_t process) {
  forget_expired(wakers_);
  auto waker = wakers_[process].lock();
  if (!waker) {
    waker = std::make_shared<Waker>([this, process] { contact_handler(process); });
    wakers_[process] = waker;
  }
  return waker;
}

std::shared_ptr<XrcDomain> Device::open_xrc_domain(UniqueFd file, int flags) {
  struct stat status {};
  const bool named = file && ::fstat(file.get(), &status) == 0;
  const std::pair inode(status.st_dev, status.st_ino);
  forget_expired(xrc_domains_);
  if (named && xrc_domains_.contains(inode)) {
    if ((flags & O_EXCL) != 0) throw Refusal(EINVAL, "bad_xrc_domain", "the domain exists");
    return xrc_domains_[inode].lock();
  }
  if ((flags & O_CREAT) == 0) {
    throw Refusal(EAGAIN, "bad_xrc_domain", "the domain does not exist, and O_CREAT is not set");
  }
  auto domain = std::make_shared<XrcDomain>();
  domain->file = std::move(file);
  if (named) xrc_domains_[inode] = domain;
  return domain;
}

}  // namespace nicasim::hca
