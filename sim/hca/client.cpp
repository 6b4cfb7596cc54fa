#include "sim/hca/client.h"

#include <linux/magic.h>
#include <sys/vfs.h>

#include <algorithm>
#include <bit>

#include "sim/hca/qp_transitions.h"
#include "sim/hca/queue_pair.h"

namespace nicasim::hca {
namespace {

template <typename Kind>
constexpr std::uint32_t kLimit = abi::limits::kObjects;
template <>
constexpr std::uint32_t kLimit<QueuePair> = abi::limits::kQueuePairs;
template <>
constexpr std::uint32_t kLimit<MemoryKey> = abi::limits::kKeys;

// Their handles may be many, and closing one only lets go of the object.
template <typename Kind>
constexpr bool kIsShared = std::is_same_v<Kind, XrcDomain> || std::is_same_v<Kind, QueuePair>;

// DMA to any other kind of file could block the simulator.
bool is_in_procfs(const UniqueFd& fd) {
  struct statfs status {};
  return ::fstatfs(fd.get(), &status) == 0 && status.f_type == PROC_SUPER_MAGIC;
}

std::shared_ptr<std::byte> allocate_rings(const abi::RingLayout& last, Descriptors& fds) {
  const auto mapping =
      std::make_shared<abi::SharedMemory>(allocate_shared(last.end(), fds.to_send.emplace_back()));
  return {mapping, mapping->data()};
}

ibv_qp_cap capacity_of(const abi::RingLayout& send, const abi::RingLayout& receive) {
  const std::uint32_t send_room = send.stride - sizeof(abi::SendEntry);
  const std::uint32_t receive_room = receive.stride - sizeof(abi::ReceiveEntry);
  constexpr std::uint32_t kSgeBytes = sizeof(ibv_sge);
  return {send.slots, receive.slots, std::min(send_room / kSgeBytes, abi::limits::kSges),
          receive_room / kSgeBytes, send_room};
}

}  // namespace

Client::~Client() {
  while (!objects_.empty()) remove(objects_.rbegin()->first);
}

template <typename Kind>
const std::shared_ptr<Kind>* Client::find(abi::Handle handle) const {
  const auto found = objects_.find(handle);
  return found == objects_.end() ? nullptr : std::get_if<std::shared_ptr<Kind>>(&found->second);
}

template <typename Kind>
const std::shared_ptr<Kind>& Client::get(abi::Handle handle) const {
  if (const auto* object = find<Kind>(handle)) return *object;
  throw Refusal(EINVAL, "bad_handle",
                "an object that it needs is missing, or is another context's");
}

template <typename Kind>
abi::Handle Client::add(std::shared_ptr<Kind> object) {
  Object entry(std::move(object));
  std::uint32_t& count = device_.handle_counts[entry.index()];
  if (count == kLimit<Kind>) {
    throw Refusal(ENOMEM, "limit", "the adapter already has {} of these", count);
  }
  ++count;
  const abi::Handle handle = next_handle_;
  objects_.emplace(handle, std::move(entry));
  while (next_handle_ == 0 || objects_.contains(next_handle_)) ++next_handle_;
  return handle;
}

void Client::remove(abi::Handle handle) {
  --device_.handle_counts[objects_.extract(handle).mapped().index()];
}

void Client::ring(const abi::Doorbell& doorbell) {
  if (const auto* qp = find<QueuePair>(doorbell.qp)) device_.ring_doorbell(**qp);
}

abi::Open::Reply Client::execute(const abi::Open& command, Descriptors& fds) {
  if (command.version != abi::kVerbsAbiVersion) {
    throw Refusal(EPROTO, "protocol", "the preloaded driver is from another version of nicasim");
  }
  if (is_open() || fds.received.size() != 1 || !is_in_procfs(fds.received[0])) {
    throw Refusal(EPROTO, "protocol", "a connection opens once, with its /proc/self/mem");
  }
  const auto waker = device_.waker_of(process_id_);
  events_ = std::make_shared<EventChannel>(device_.scheduler, fds.to_send.emplace_back());
  fds.to_send.push_back(waker->share());
  process_ = std::make_shared<Process>(device_.scheduler, std::move(fds.received[0]), waker);

  abi::Open::Reply reply{.guid = std::bit_cast<std::uint64_t>(device_.config.mac.eui64()),
                         .active_mtu = static_cast<std::uint16_t>(device_.port.active_mtu()),
                         .lid = device_.config.lid};
  for (const GidEntry& gid : device_.config.gids) {
    reply.gids[reply.gid_count] = {std::bit_cast<ibv_gid>(gid.address.bytes), reply.gid_count,
                                   abi::kPortNumber, IBV_GID_TYPE_ROCE_V2, gid.interface_index};
    ++reply.gid_count;
  }
  return reply;
}

abi::Done Client::execute(const abi::Destroy& command, Descriptors&) {
  const auto found = objects_.find(command.object);
  if (found == objects_.end()) throw Refusal(EINVAL, "bad_handle", "there is no such object");
  const auto is_needed = []<typename Kind>(const std::shared_ptr<Kind>& object) {
    return !kIsShared<Kind> && object.use_count() > 1;
  };
  if (std::visit(is_needed, found->second)) {
    throw Refusal(EBUSY, "busy", "another object still uses it");
  }
  if (const auto* qp = find<QueuePair>(command.object); qp && device_.is_in_a_group(**qp)) {
    throw Refusal(EBUSY, "busy", "the queue pair is still in a multicast group");
  }
  remove(command.object);
  return {};
}

abi::QueryStatus::Reply Client::execute(const abi::QueryStatus& command, Descriptors&) const {
  if (command.port != abi::kPortNumber) throw Refusal(EINVAL, "bad_port", "there is only port 1");
  return {static_cast<std::uint64_t>(device_.scheduler.now() / std::chrono::nanoseconds(1)),
          static_cast<std::uint32_t>(device_.diagnostics.drops(Drop::kBadPkey)),
          static_cast<std::uint32_t>(device_.diagnostics.drops(Drop::kBadQkey))};
}

abi::Created Client::execute(const abi::AllocatePd&, Descriptors&) {
  return {add(std::make_shared<ProtectionDomain>(device_.keys, process_))};
}

abi::Created Client::execute(const abi::RegisterMemory& command, Descriptors&) {
  const auto& domain = get<ProtectionDomain>(command.pd);
  if (command.replaces != 0) {
    const auto& region = get<MemoryKey>(command.replaces);
    if (!region->is_region()) throw Refusal(EINVAL, "bad_handle", "a window is not a region");
    if (region.use_count() > 1) throw Refusal(EBUSY, "busy", "a window is bound to the region");
    region->register_range(domain, command);
    return {command.replaces, region->key()};
  }
  const auto region = std::make_shared<MemoryKey>(device_.keys, MemoryKey::Kind::kRegion, domain);
  region->register_range(domain, command);
  return {add(region), region->key()};
}

abi::Done Client::execute(const abi::Prefetch& command, Descriptors&) {
  const ProtectionDomain& domain = *get<ProtectionDomain>(command.pd);
  const MemoryKey* region = domain.find_region(command.range.lkey);
  if (region == nullptr || !region->is_on_demand()) {
    throw Refusal(EINVAL, "bad_range", "the lkey is not that of an on-demand region");
  }
  if (!domain.allows({&command.range, 1}, command.for_writing != 0 ? IBV_ACCESS_LOCAL_WRITE : 0)) {
    throw Refusal(EFAULT, "bad_range", "the region's range or rights do not cover it");
  }
  return {};
}

abi::Created Client::execute(const abi::AllocateWindow& command, Descriptors&) {
  if (command.type != IBV_MW_TYPE_1 && command.type != IBV_MW_TYPE_2) {
    throw Refusal(EINVAL, "bad_attribute", "there is no window type {}", command.type);
  }
  const auto kind =
      command.type == IBV_MW_TYPE_1 ? MemoryKey::Kind::kWindowType1 : MemoryKey::Kind::kWindowType2;
  const auto window =
      std::make_shared<MemoryKey>(device_.keys, kind, get<ProtectionDomain>(command.pd));
  return {add(window), window->key()};
}

abi::CreateAddress::Reply Client::execute(const abi::CreateAddress& command, Descriptors&) {
  const abi::AddressVector vector = device_.port.resolve(command.attributes);
  return {vector,
          add(std::make_shared<AddressHandle>(AddressHandle{get<ProtectionDomain>(command.pd)}))};
}

abi::Created Client::execute(const abi::CreateChannel&, Descriptors& fds) {
  return {add(std::make_shared<EventChannel>(device_.scheduler, fds.to_send.emplace_back()))};
}

abi::CreatedQueue Client::execute(const abi::CreateCq& command, Descriptors& fds) {
  if (command.vector >= abi::limits::kCompletionVectors) {
    throw Refusal(EINVAL, "bad_attribute", "there is no completion vector {}", command.vector);
  }
  const auto channel = command.channel == 0 ? nullptr : get<EventChannel>(command.channel);
  const auto cq = std::make_shared<CompletionQueue>(
      next_event_source(), EventSource(channel, next_handle_), process_->waker());
  const abi::RingLayout layout = cq->resize(command.entries, fds.to_send.emplace_back());
  return {.handle = add(cq), .ring = layout};
}

abi::CreatedQueue Client::execute(const abi::ResizeCq& command, Descriptors& fds) {
  const auto& cq = get<CompletionQueue>(command.cq);
  return {.handle = command.cq, .ring = cq->resize(command.entries, fds.to_send.emplace_back())};
}

abi::Created Client::execute(const abi::OpenXrcDomain& command, Descriptors& fds) {
  UniqueFd file = fds.received.empty() ? UniqueFd() : std::move(fds.received[0]);
  return {add(device_.open_xrc_domain(std::move(file), command.open_flags))};
}

abi::CreatedQueue Client::execute(const abi::CreateSrq& command, Descriptors& fds) {
  if (command.depth == 0) throw Refusal(EINVAL, "bad_size", "an SRQ needs room for a request");
  const abi::RingLayout layout = receive_ring_layout(0, command.depth, command.sges);
  const auto srq = std::make_shared<SharedReceiveQueue>(
      device_.shared_queues, WorkQueue(allocate_rings(layout, fds), layout), next_event_source());
  srq->domain = get<ProtectionDomain>(command.pd);
  if (command.xrc_domain != 0) {
    srq->xrc_domain = get<XrcDomain>(command.xrc_domain);
    srq->xrc_cq = get<CompletionQueue>(command.xrc_cq);
  }
  return {add(srq), srq->entry.number(), layout};
}

std::uint32_t Client::execute(const abi::ModifySrq& command, Descriptors&) {
  SharedReceiveQueue& srq = *get<SharedReceiveQueue>(command.srq);
  if ((command.mask & ~IBV_SRQ_LIMIT) != 0) {
    throw Refusal(EOPNOTSUPP, "unsupported", "only the limit of an SRQ can change");
  }
  if (command.mask != 0) {
    if (command.limit > srq.queue.layout().slots) {
      throw Refusal(EINVAL, "bad_size", "the limit is over the depth of the SRQ");
    }
    srq.limit = command.limit;
  }
  return srq.limit;
}

abi::CreateQp::Reply Client::execute(const abi::CreateQp& command, Descriptors& fds) {
  constexpr auto kTypes = std::to_array<std::uint32_t>(
      {IBV_QPT_RC, IBV_QPT_UC, IBV_QPT_UD, IBV_QPT_XRC_SEND, IBV_QPT_XRC_RECV});
  if (std::find(kTypes.begin(), kTypes.end(), command.type) == kTypes.end()) {
    throw Refusal(EOPNOTSUPP, "unsupported", "the types are RC, UC, UD and XRC");
  }
  const auto type = static_cast<ibv_qp_type>(command.type);
  const bool sends = type != IBV_QPT_XRC_RECV;
  const bool receives = sends && type != IBV_QPT_XRC_SEND;
  const ibv_qp_cap asked = sends ? command.capacity : ibv_qp_cap{};
  const abi::RingLayout send = send_ring_layout(asked);
  const abi::RingLayout receive =
      receives && command.srq == 0
          ? receive_ring_layout(send.end(), asked.max_recv_wr, asked.max_recv_sge)
          : receive_ring_layout(send.end(), 0, 0);

  const auto memory = allocate_rings(receive, fds);
  QpResources resources{type,
                        command.signal_all != 0,
                        process_id_,
                        next_event_source(),
                        WorkQueue(memory, send),
                        WorkQueue(memory, receive)};
  if (sends) {
    resources.domain = get<ProtectionDomain>(command.pd);
    resources.send_cq = get<CompletionQueue>(command.send_cq);
  } else {
    resources.xrc_domain = get<XrcDomain>(command.xrc_domain);
  }
  if (receives) resources.receive_cq = get<CompletionQueue>(command.receive_cq);
  if (receives && command.srq != 0) {
    resources.srq = get<SharedReceiveQueue>(command.srq);
    if (resources.srq->xrc_domain) throw Refusal(EINVAL, "bad_handle", "the SRQ is for XRC");
  }
  const auto qp = std::make_shared<QueuePair>(device_, std::move(resources));
  return {add(qp), qp->number(), capacity_of(send, receive), send, receive};
}

abi::Created Client::execute(const abi::OpenXrcQp& command, Descriptors&) {
  QueuePair* qp = device_.queue_pairs.find(command.number);
  if (qp == nullptr || qp->resources.xrc_domain != get<XrcDomain>(command.xrc_domain)) {
    throw Refusal(EINVAL, "bad_handle", "the XRC domain has no qp {}", command.number);
  }
  return {add(qp->shared_from_this()), qp->number()};
}

abi::Done Client::execute(const abi::ModifyQp& command, Descriptors&) {
  get<QueuePair>(command.qp)->modify(command.attributes, command.mask);
  return {};
}

ibv_qp_attr Client::execute(const abi::QueryQp& command, Descriptors&) {
  return get<QueuePair>(command.qp)->query();
}

abi::Done Client::execute(const abi::SetMembership& command, Descriptors&) {
  device_.set_membership(address_of(command.group), *get<QueuePair>(command.qp),
                         command.member != 0);
  return {};
}

std::string Client::name_of(const abi::ModifyQp& command) const {
  const auto* qp = find<QueuePair>(command.qp);
  if (qp == nullptr) return abi::ModifyQp::kName;
  const bool moves = (command.mask & IBV_QP_STATE) != 0;
  return fmt::format("qp {}: {}", (*qp)->number(),
                     moves ? state_name(command.attributes.qp_state) : abi::ModifyQp::kName);
}

}  // namespace nicasim::hca
