#include "driver/manager/host_device.h"

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>

namespace nicasim::manager {
namespace {

using namespace std::chrono_literals;
using vm::Opcode;
using Clock = std::chrono::steady_clock;

constexpr HostPort::Timeout kFirstTimeout = 250ms;
constexpr HostPort::Timeout kLongestPause = 4s;
constexpr int kMaxRefusals = 3;

constexpr const char* kGivenUp = "the host's manager has freed all that this VM had";

vm::FlowRequest flow_request(card::InstanceId instance, card::Endpoint endpoint) {
  return {.address = endpoint.address, .port = endpoint.port, .instance = instance};
}

}  // namespace

template <typename Reply>
Reply HostDevice::call(Opcode opcode, std::span<const std::byte> request) {
  const Bytes body = port_.exchange(opcode, request, reply_timeout_);
  Reply reply;
  if (body.size() != sizeof reply) throw card::CardLost("the host's reply has the wrong length");
  std::memcpy(&reply, body.data(), sizeof reply);
  return reply;
}

// The host never refuses to take back what it knows to be ours.
template <typename Handle>
void HostDevice::release(Opcode opcode, Handle handle) {
  try {
    call(opcode, bytes_of(handle));
  } catch (const card::Refusal&) {
    throw card::CardLost(kGivenUp);
  }
}

HostDevice::HostDevice(const std::string& port, const vm::Identity& identity,
                       HostPort::Timeout timeout)
    : port_(port), reply_timeout_(kFirstTimeout) {
  introduce(identity, timeout);
  reply_timeout_ = timeout;
  keep_alive();
}

// The port may hold replies to this VM's last manager, and the host half a request from it.
// Then the first attempts fail, in any way, and bring both ends into step.
void HostDevice::introduce(const vm::Identity& identity, HostPort::Timeout timeout) {
  const auto deadline = Clock::now() + timeout;
  for (int refusals = 0;; reply_timeout_ = std::min(2 * reply_timeout_, timeout)) {
    try {
      call(Opcode::kIntroduce, bytes_of(identity));
      call<std::uint32_t>(Opcode::kCountRings);
      call<card::Uuid>(Opcode::kGetUuid);
      return;
    } catch (const card::Refusal& refusal) {
      if (++refusals == kMaxRefusals) {
        if (refusal.error() != EPERM) throw;
        throw card::Refusal(EPERM,
                            "the host's manager knows this VM by another IPv4 or MAC address");
      }
    } catch (const card::CardLost&) {
      if (Clock::now() >= deadline) throw;
    }
    port_.discard_input(std::min(reply_timeout_, kLongestPause));
  }
}

void HostDevice::keep_alive() {
  try {
    call<std::uint32_t>(Opcode::kCountRings);
  } catch (const card::Refusal&) {
    throw card::CardLost(kGivenUp);
  }
}

void HostDevice::shut_down() {
  while (!instances_.empty()) destroy_instance(*instances_.begin());
}

std::vector<abi::SlotRecord> HostDevice::list_slots() {
  const Bytes body = port_.exchange(Opcode::kListSlots, {}, reply_timeout_);
  std::vector<abi::SlotRecord> records(body.size() / sizeof(abi::SlotRecord));
  const auto bytes = std::as_writable_bytes(std::span(records));
  std::copy_n(body.begin(), bytes.size(), bytes.begin());
  return records;
}

card::InstanceId HostDevice::create_instance(const card::Uuid& ikernel, std::uint32_t log_dram_size,
                                             card::ClassSet /*classes*/) {
  const card::InstanceId instance =
      call<abi::InstanceHandle>(Opcode::kCreate,
                                bytes_of(vm::CreateRequest{ikernel, log_dram_size}))
          .instance;
  if (!instances_.insert(instance).second) throw card::CardLost(kGivenUp);
  return instance;
}

// One by one, since NICA's host need not free them with the instance.
void HostDevice::destroy_instance(card::InstanceId instance) {
  for (auto next = flows_.begin(); next != flows_.end();) {
    const auto [key, flow] = *next++;
    if (flow.instance != instance) continue;
    release(Opcode::kDetach, flow_request(instance, flow.endpoint));
    flows_.erase(key);
  }
  for (auto next = rings_.begin(); next != rings_.end();) {
    const auto [id, ring] = *next++;
    if (ring.instance == instance) destroy_ring(id);
  }
  release(Opcode::kDestroy, abi::InstanceHandle{instance});
  instances_.erase(instance);
}

std::optional<std::uint32_t> HostDevice::access(card::InstanceId instance, std::uint32_t address,
                                                std::optional<std::uint32_t> value) {
  const abi::AccessRequest request{instance, address, value.value_or(0), value.has_value()};
  return call<abi::AccessReply>(Opcode::kAccess, bytes_of(request)).value;
}

card::FlowIds HostDevice::attach(card::InstanceId instance, card::Endpoint endpoint) {
  const auto reply =
      call<abi::AttachReply>(Opcode::kAttach, bytes_of(flow_request(instance, endpoint)));
  const card::FlowIds ids{reply.h2n_flow, reply.n2h_flow};
  flows_[endpoint.key()] = {instance, endpoint, ids};
  return ids;
}

// The host sees one owner for all of this VM's flows, so it is here that they are kept apart.
void HostDevice::detach(card::InstanceId instance, card::Endpoint endpoint) {
  const auto flow = flows_.find(endpoint.key());
  if (flow == flows_.end() || flow->second.instance != instance) {
    throw card::Refusal(
        ENOENT, fmt::format("port {} is not attached to instance {}", endpoint.port, instance));
  }
  release(Opcode::kDetach, flow_request(instance, endpoint));
  flows_.erase(flow);
}

card::RingId HostDevice::create_ring(card::InstanceId instance,
                                     const card::RingDestination& destination) {
  const abi::CreateRingRequest request{instance, destination.qp_number};
  const card::RingId ring = call<abi::RingHandle>(Opcode::kCreateRing, bytes_of(request)).ring;
  if (!rings_.try_emplace(ring, card::Ring{instance, destination.qp_number}).second) {
    throw card::CardLost(kGivenUp);
  }
  return ring;
}

void HostDevice::set_credit_limit(card::RingId ring, std::uint16_t limit) {
  call(Opcode::kUpdateCredits, bytes_of(abi::UpdateCreditsRequest{ring, limit}));
  rings_.at(ring).credit_limit = limit;
}

void HostDevice::destroy_ring(card::RingId ring) {
  release(Opcode::kDestroyRing, abi::RingHandle{ring});
  rings_.erase(ring);
}

}  // namespace nicasim::manager
