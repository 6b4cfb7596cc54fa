#include "sim/models/hca/device.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <bit>

#include "driver/abi/clock_page.h"
#include "sim/models/hca/queue_pair.h"

namespace nicasim::hca {
namespace {

constexpr std::uint16_t kPartitionMask = 0x7fff;  // the top bit is the kind of membership
constexpr std::uint64_t kMostOwnPackets = 65536;
constexpr std::size_t kCompletionBytes = 64;  // on PCIe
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

// Only wr_id, status, qp_num and vendor_err mean anything after an error. Cards leave the rest as
// it happens to be, so here it is plainly of no use.
ibv_wc only_valid_fields(const ibv_wc& failed) {
  constexpr auto kNoOpcode = static_cast<ibv_wc_opcode>(0x7f);
  return {
      .wr_id = failed.wr_id, .status = failed.status, .opcode = kNoOpcode, .qp_num = failed.qp_num};
}

}  // namespace

Device::Device(Scheduler& time, HcaConfig settings, PortWiring wiring,
               std::shared_ptr<ProcessTable> table)
    : scheduler(time),
      config(checked(std::move(settings))),
      processes(std::move(table)),
      diagnostics(config.host),
      port(time, config, diagnostics, *this, in_order(std::move(wiring))),
      time_of_day([] { return abi::machine_clock(CLOCK_REALTIME); }),
      doorbells_(time,
                 [this](std::uint32_t number) {
                   if (QueuePair* qp = queue_pairs.find(number)) qp->fetch_requests();
                 }),
      dma_reads_(time,
                 [this](std::uint32_t number) {
                   if (QueuePair* qp = queue_pairs.find(number)) activate(*qp);
                 }),
      completions_(time, [this](const PostedCompletion& posted) { write_completion(posted); }) {
  keys.start_at(config.first_key);
  queue_pairs.start_at(config.first_qp);
}

PortWiring Device::in_order(PortWiring wiring) {
  if (!wiring.to_kernel) return wiring;
  wiring.to_kernel = [this, deliver = std::move(wiring.to_kernel)](Frame frame) {
    after_completions([&deliver, held = std::move(frame)]() mutable { deliver(std::move(held)); });
  };
  return wiring;
}

void Device::follow(const InterfaceState& interface) {
  const PortStatus before = port.status();
  port.follow(interface);
  const auto raise = [&](ibv_event_type type) {
    for (EventChannel* listener : port_listeners) listener->post({.type = type});
  };
  if (interface.up != before.up) raise(interface.up ? IBV_EVENT_PORT_ACTIVE : IBV_EVENT_PORT_ERR);
  if (port.status().gids != before.gids) raise(IBV_EVENT_GID_CHANGE);
}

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
  } else {
    diagnostics.dropped(Drop::kUnknownQp, headers.destination_qp);
  }
}

void Device::send_management(ManagementDatagram datagram) {
  const ibv_global_route route{.dgid = std::bit_cast<ibv_gid>(datagram.peer),
                               .sgid_index = datagram.gid_index};
  if (!port.can_reach(route)) return diagnostics.dropped(Drop::kNoNeighbour, kManagementQp);
  abi::AddressVector destination{route};
  if (const auto mac = port.next_hop(route).mac) destination = {route, 0, 1, mac->bytes};
  send_own({.destination = destination,
            .source_qp = kManagementQp,
            .headers = {.opcode = {wire::Service::kUd},
                        .destination_qp = kManagementQp,
                        .psn = management_psn_++ & wire::kMask24,
                        .qkey = kManagementQkey,
                        .source_qp = kManagementQp},
            .payload = std::move(datagram.payload)});
}

void Device::send_own(OutgoingPacket packet) {
  if (own_packets_.size() >= kMostOwnPackets) {
    return diagnostics.dropped(Drop::kPortBacklog, packet.source_qp);
  }
  const std::uint8_t priority = port.priority_of(packet.destination);
  own_packets_.push(priority, std::move(packet));
  port.wake();
}

void Device::add_waiting_packets(PacketsInFlight& packets) const {
  port.for_each_looped_frame(
      [&](const Frame& frame) { wire::add_in_flight(frame.bytes, packets); });
  own_packets_.for_each([&](const OutgoingPacket& packet) {
    const ibv_global_route& route = packet.destination.route;
    if (!port.can_reach(route)) return;
    packets.add(port.status().gids.at(route.sgid_index)->address.bytes,
                address_of(route.dgid).bytes, packet.headers.destination_qp);
  });
  for (const auto& [number, qp] : queue_pairs) {
    const Conversation ends = qp->conversation();
    if (qp->has_packet()) packets.add(ends.own, ends.peer, ends.peer_qp);
  }
}

void Device::deliver_management(const IncomingPacket& packet) {
  if (packet.headers.opcode.service != wire::Service::kUd) {
    return diagnostics.dropped(Drop::kWrongService, kManagementQp);
  }
  if (packet.headers.qkey != kManagementQkey) {
    return diagnostics.dropped(Drop::kBadQkey, kManagementQp);
  }
  const wire::Envelope& envelope = packet.datagram.envelope;
  ManagementDatagram datagram{port.destination_gid(envelope).value(),
                              envelope.source,
                              {packet.payload.begin(), packet.payload.end()}};
  after_completions([this, held = std::move(datagram)] { management_handler(held); });
}

void Device::charge_dma_write(std::size_t bytes) {
  dma_writes_end_ = std::max(dma_writes_end_, scheduler.now()) + config.timing.pcie_transfer(bytes);
}

void Device::complete(const std::shared_ptr<CompletionSink>& cq, abi::CompletionEntry entry,
                      bool solicited) {
  charge_dma_write(kCompletionBytes);
  entry.timestamp = scheduler.now() / std::chrono::nanoseconds(1);
  if (entry.completion.status != IBV_WC_SUCCESS) {
    entry.completion = only_valid_fields(entry.completion);
  }
  completions_.push(dma_writes_end_ + config.timing.pcie_latency, {cq, entry, solicited});
}

void Device::recall_completions(const QueuePair& qp) {
  const auto recalled = completions_.extract([&](const PostedCompletion& posted) {
    return posted.entry.completion.qp_num == qp.number();
  });
  if (!qp.resources.srq) return;
  for (const PostedCompletion& posted : recalled) {
    if (const auto cq = posted.cq.lock()) cq->push(posted.entry, posted.solicited);
  }
}

void Device::write_completion(const PostedCompletion& posted) {
  if (posted.follower) return posted.follower();
  const auto cq = posted.cq.lock();
  if (!cq) return;
  if (cq->push(posted.entry, posted.solicited)) {
    ++diagnostics.traffic.completions;
    return;
  }
  const std::uint32_t number = posted.entry.completion.qp_num;
  diagnostics.failed(
      fmt::format("qp {}", number), "cq_overrun",
      "a completion is lost: its CQ has overrun, being full of completions that were not polled");
  if (QueuePair* qp = queue_pairs.find(number)) qp->enter_error(IBV_EVENT_QP_FATAL);
}

void Device::set_membership(const wire::IpAddress& group, QueuePair& qp, bool member) {
  if (qp.type() != IBV_QPT_UD || !group.is_multicast()) {
    throw Refusal(EINVAL, "bad_group", "multicast needs a UD queue pair and a multicast GID");
  }
  const auto found = groups_.find(group);
  const bool is_member = found != groups_.end() && found->second.contains(qp.number());
  if (!member) {
    if (!is_member) throw Refusal(EINVAL, "bad_group", "it is not in {}", group.to_string());
    qp.groups.erase(group);
    found->second.erase(qp.number());
    if (found->second.empty()) groups_.erase(found);
  } else if (!is_member) {
    if (found == groups_.end() ? groups_.size() == abi::limits::kMulticastGroups
                               : found->second.size() == abi::limits::kQpsPerGroup) {
      throw Refusal(ENOMEM, "limit", "the multicast table is full");
    }
    groups_[group].insert(qp.number());
    qp.groups.insert(group);
  }
}

std::shared_ptr<XrcDomain> Device::open_xrc_domain(UniqueFd file, int flags) {
  struct stat status {};
  const bool named = file && ::fstat(file.get(), &status) == 0;
  const std::pair inode(status.st_dev, status.st_ino);
  if (named && xrc_domains_.contains(inode)) {
    if ((flags & O_EXCL) != 0) throw Refusal(EINVAL, "bad_xrc_domain", "the domain exists");
    return xrc_domains_[inode].lock();
  }
  if ((flags & O_CREAT) == 0) {
    throw Refusal(EAGAIN, "bad_xrc_domain", "the domain does not exist, and O_CREAT is not set");
  }
  const std::shared_ptr<XrcDomain> domain(new XrcDomain{std::move(file)},
                                          [this, inode](XrcDomain* last) {
                                            xrc_domains_.erase(inode);
                                            delete last;
                                          });
  if (named) xrc_domains_[inode] = domain;
  return domain;
}

}  // namespace nicasim::hca
