#include "driver/manager/manager.h"

#include <fmt/core.h>

#include <cerrno>
#include <utility>

#include "hw/registers.h"

namespace nicasim::manager {
namespace {

constexpr std::uint32_t kNoSuchRegister = 0xffffffff;

}  // namespace

Manager::Manager(Card& card, QpDirectory& qps, Netdev netdev, uid_t administrator)
    : card_(card), qps_(qps), netdev_(std::move(netdev)), administrator_(administrator) {}

InstanceId Manager::create(const Client& client, std::string_view netdev, const Uuid& ikernel,
                           std::uint32_t log_dram_size) {
  if (netdev != netdev_.name()) {
    throw Refusal(
        ENODEV, fmt::format("the card is behind {}, not the interface asked for", netdev_.name()));
  }
  const InstanceId instance = card_.create_instance(ikernel, log_dram_size);
  owners_[instance] = &client;
  return instance;
}

void Manager::destroy(const Client& client, InstanceId instance) {
  require_instance(client, instance);
  owners_.erase(instance);
  card_.destroy_instance(instance);
}

// To NICA's clients, an address without a register is no error.
std::uint32_t Manager::access(const Client& client, const abi::AccessRequest& request) {
  require_instance(client, request.instance);
  if (request.write == 0) {
    return card_.access(request.instance, request.address, std::nullopt).value_or(kNoSuchRegister);
  }
  card_.access(request.instance, request.address, request.value);
  return request.value;
}

FlowIds Manager::attach(const Client& client, InstanceId instance, int socket) {
  require_instance(client, instance);
  return card_.attach(instance, netdev_.endpoint_of(socket));
}

void Manager::detach(const Client& client, InstanceId instance, int socket) {
  require_instance(client, instance);
  card_.detach(instance, netdev_.endpoint_of(socket));
}

RingId Manager::create_ring(const Client& client, InstanceId instance, std::uint32_t qp_number) {
  require_instance(client, instance);
  require_qp(client, qp_number);
  take_qp_from_stale_ring(client, qp_number);
  return card_.create_ring(instance, {netdev_.mac(), netdev_.address(), qp_number});
}

void Manager::destroy_ring(const Client& client, RingId ring) {
  require_ring(client, ring);
  card_.destroy_ring(ring);
}

void Manager::update_credits(const Client& client, RingId ring, std::uint16_t limit) {
  // The client may have destroyed the queue pair, and its number may be someone else's by now.
  require_qp(client, require_ring(client, ring).qp_number);
  card_.set_credit_limit(ring, limit);
}

void Manager::disconnect(const Client& client) {
  for (auto next = owners_.begin(); next != owners_.end();) {
    const auto [instance, owner] = *next++;
    if (owner == &client) destroy(client, instance);
  }
}

std::uint32_t Manager::access_as_user(const Client& client, const abi::AccessRequest& request) {
  if (!may_inspect(client, request.instance)) {
    throw Refusal(ENOENT, fmt::format("user {} has no instance {}", client.uid, request.instance));
  }
  if (request.write == 0) return card_.read_register(request.instance, request.address);
  card_.write_register(request.instance, request.address, request.value);
  return request.value;
}

std::vector<abi::InstanceRecord> Manager::list_instances(const Client& client) const {
  std::vector<abi::InstanceRecord> records;
  for (const auto& [instance, owner] : owners_) {
    if (!may_inspect(client, instance)) continue;
    records.push_back(
        {instance, static_cast<std::uint32_t>(owner->pid), owner->uid, card_.ikernel_of(instance)});
  }
  return records;
}

std::vector<abi::FlowRecord> Manager::list_flows(const Client& client) const {
  std::vector<abi::FlowRecord> records;
  for (const auto& [key, flow] : card_.flows()) {
    if (!may_inspect(client, flow.instance)) continue;
    records.push_back(
        {flow.instance, flow.endpoint.address, flow.endpoint.port, flow.ids.h2n, flow.ids.n2h});
  }
  return records;
}

std::vector<abi::RingRecord> Manager::list_rings(const Client& client) const {
  std::vector<abi::RingRecord> records;
  for (const auto& [id, ring] : card_.rings()) {
    if (!may_inspect(client, ring.instance)) continue;
    records.push_back({id, ring.instance, ring.qp_number, ring.credit_limit});
  }
  return records;
}

std::vector<abi::SlotRecord> Manager::list_slots() const {
  std::vector<abi::SlotRecord> records;
  for (const Uuid& uuid : card_.slots()) {
    const auto available = static_cast<std::uint32_t>(card_.free_instances(records.size()));
    records.push_back({uuid, hw::card::kInstances - available, hw::card::kInstances});
  }
  return records;
}

std::vector<abi::CounterRecord> Manager::list_counters() {
  std::vector<abi::CounterRecord> records;
  for (const NamedCounter& counter : card_.counters()) {
    abi::CounterRecord& record = records.emplace_back();
    counter.name.copy(record.name.data(), record.name.size());
    record.value = counter.value;
  }
  return records;
}

bool Manager::owns(const Client& client, InstanceId instance) const {
  const auto owner = owners_.find(instance);
  return owner != owners_.end() && owner->second == &client;
}

bool Manager::may_inspect(const Client& client, InstanceId instance) const {
  const auto owner = owners_.find(instance);
  return owner != owners_.end() &&
         (client.uid == owner->second->uid || client.uid == administrator_ || client.uid == 0);
}

void Manager::require_instance(const Client& client, InstanceId instance) const {
  if (!owns(client, instance)) {
    throw Refusal(ENOENT, fmt::format("the connection has no instance {}", instance));
  }
}

const Ring& Manager::require_ring(const Client& client, RingId ring) const {
  const auto found = card_.rings().find(ring);
  if (found == card_.rings().end() || !owns(client, found->second.instance)) {
    throw Refusal(ENOENT, fmt::format("the connection has no ring {}", ring));
  }
  return found->second;
}

// A client in a process namespace that the manager cannot see has pid 0, and owns nothing.
void Manager::require_qp(const Client& client, std::uint32_t qp_number) {
  if (client.pid == 0 || qps_.owner_of(qp_number) != client.pid) {
    throw Refusal(EPERM, fmt::format("the process has no queue pair {}", qp_number));
  }
}

// Another process's ring can name the client's queue pair only by having outlived its own.
void Manager::take_qp_from_stale_ring(const Client& client, std::uint32_t qp_number) {
  for (auto next = card_.rings().begin(); next != card_.rings().end();) {
    const auto [id, ring] = *next++;
    if (ring.qp_number != qp_number) continue;
    if (owners_.at(ring.instance)->pid == client.pid) {
      throw Refusal(EADDRINUSE, fmt::format("queue pair {} has ring {} already", qp_number, id));
    }
    card_.destroy_ring(id);
  }
}

}  // namespace nicasim::manager
