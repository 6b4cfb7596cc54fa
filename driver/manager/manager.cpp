#include "driver/manager/manager.h"

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>
#include <set>
#include <utility>

namespace nicasim::manager {
namespace {

constexpr std::uint32_t kNoSuchRegister = 0xffffffff;
constexpr std::uint32_t kMaxQpNumber = 0xffffff;
constexpr std::uint64_t kSpareConnections = 4;

}  // namespace

Manager::Manager(card::Device& device, card::QpDirectory& qps, Netdev netdev, uid_t administrator)
    : device_(device), qps_(qps), netdev_(std::move(netdev)), administrator_(administrator) {}

// An administrator must always be able to come and raise a quota.
void Manager::connect(const Client& client) {
  const std::uint64_t total = connections_before(client) + 1;
  if (total > kSpareConnections && !is_administrator(client)) {
    policy_.check(client.tenant(), abi::kConnections, total - kSpareConnections);
  }
  connections_[client.tenant()].push_back(&client);
}

void Manager::disconnect(const Client& client) {
  for (auto next = holdings_.begin(); next != holdings_.end();) {
    const auto [instance, holding] = *next++;
    if (holding.owner == &client) destroy(client, instance);
  }
  std::vector<const Client*>& connections = connections_[client.tenant()];
  std::erase(connections, &client);
  if (connections.empty()) connections_.erase(client.tenant());
}

void Manager::require_netdev(std::string_view name) const {
  if (name != netdev_.name()) {
    throw card::Refusal(
        ENODEV, fmt::format("the card is behind {}, not the interface asked for", netdev_.name()));
  }
}

card::InstanceId Manager::create(const Client& client, const card::Uuid& ikernel,
                                 std::uint32_t log_dram_size,
                                 std::optional<std::uint32_t> traffic_class) {
  const std::uint64_t dram = card::dram_bytes(log_dram_size);
  policy_.check(client.tenant(), abi::kConnections, connections_before(client) + 1);
  require_safe_company(client, ikernel);
  require_quota(client, abi::kInstances, 1);
  if (dram != 0) require_quota(client, abi::kDramBytes, dram);
  const card::InstanceId instance =
      device_.create_instance(ikernel, log_dram_size, classes_for(client, traffic_class));
  holdings_[instance] = {&client, ikernel, dram};
  return instance;
}

void Manager::destroy(const Client& client, card::InstanceId instance) {
  require_instance(client, instance);
  holdings_.erase(instance);
  device_.destroy_instance(instance);
}

// To NICA's clients, an address without a register is no error.
std::uint32_t Manager::access(const Client& client, const abi::AccessRequest& request) {
  require_instance(client, request.instance);
  if (request.write == 0) {
    return device_.access(request.instance, request.address, std::nullopt)
        .value_or(kNoSuchRegister);
  }
  device_.access(request.instance, request.address, request.value);
  return request.value;
}

card::FlowIds Manager::attach(const Client& client, card::InstanceId instance, int socket) {
  require_instance(client, instance);
  return attach(client, instance, netdev_.endpoint_of(socket));
}

// With IP_FREEBIND, anyone on the host can bind a socket to the address of a VM.
card::FlowIds Manager::attach(const Client& client, card::InstanceId instance,
                              card::Endpoint endpoint) {
  require_instance(client, instance);
  if (vm_at(endpoint.address) != client.vm)
    throw card::Refusal(EPERM, "the address is someone else's");
  if (endpoint.port == 0) throw card::Refusal(EINVAL, "the port is 0");
  require_quota(client, abi::kFlows, 1);
  return device_.attach(instance, endpoint);
}

void Manager::detach(const Client& client, card::InstanceId instance, int socket) {
  require_instance(client, instance);
  detach(client, instance, netdev_.endpoint_of(socket));
}

void Manager::detach(const Client& client, card::InstanceId instance, card::Endpoint endpoint) {
  require_instance(client, instance);
  device_.detach(instance, endpoint);
}

card::RingId Manager::create_ring(const Client& client, card::InstanceId instance,
                                  std::uint32_t qp_number) {
  require_instance(client, instance);
  require_qp(client, qp_number);
  require_quota(client, abi::kRings, 1);
  take_qp_from_stale_ring(client, qp_number);
  if (client.vm != nullptr) {
    return device_.create_ring(instance, {client.vm->mac, client.vm->address, qp_number});
  }
  return device_.create_ring(instance, {netdev_.mac(), netdev_.address(), qp_number});
}

void Manager::destroy_ring(const Client& client, card::RingId ring) {
  require_ring(client, ring);
  device_.destroy_ring(ring);
}

void Manager::update_credits(const Client& client, card::RingId ring, std::uint16_t limit) {
  // The client may have destroyed the queue pair, and its number may be someone else's by now.
  require_qp(client, require_ring(client, ring).qp_number);
  device_.set_credit_limit(ring, limit);
}

std::uint32_t Manager::access_as_user(const Client& client, const abi::AccessRequest& request) {
  if (!may_inspect(client, request.instance)) {
    throw card::Refusal(ENOENT,
                        fmt::format("user {} has no instance {}", client.uid, request.instance));
  }
  if (request.write == 0) return device_.read_register(request.instance, request.address);
  device_.write_register(request.instance, request.address, request.value);
  return request.value;
}

std::vector<abi::InstanceRecord> Manager::list_instances(const Client& client) const {
  std::vector<abi::InstanceRecord> records;
  for (const auto& [instance, holding] : holdings_) {
    if (!may_inspect(client, instance)) continue;
    const Client& owner = *holding.owner;
    records.push_back(
        {instance, static_cast<std::uint32_t>(owner.pid), owner.uid, holding.ikernel});
  }
  return records;
}

std::vector<abi::FlowRecord> Manager::list_flows(const Client& client) const {
  std::vector<abi::FlowRecord> records;
  for (const auto& [key, flow] : device_.flows()) {
    if (!may_inspect(client, flow.instance)) continue;
    records.push_back(
        {flow.instance, flow.endpoint.address, flow.endpoint.port, flow.ids.h2n, flow.ids.n2h});
  }
  return records;
}

std::vector<abi::RingRecord> Manager::list_rings(const Client& client) const {
  std::vector<abi::RingRecord> records;
  for (const auto& [id, ring] : device_.rings()) {
    if (!may_inspect(client, ring.instance)) continue;
    records.push_back({id, ring.instance, ring.qp_number, ring.credit_limit});
  }
  return records;
}

std::vector<abi::CounterRecord> Manager::list_counters() {
  std::vector<abi::CounterRecord> records;
  for (const card::NamedCounter& counter : card().counters()) {
    abi::CounterRecord& record = records.emplace_back();
    counter.name.copy(record.name.data(), record.name.size());
    record.value = counter.value;
  }
  return records;
}

card::Card& Manager::card() {
  if (device_.card() == nullptr)
    throw card::Refusal(EOPNOTSUPP, "only the host's manager can do that");
  return *device_.card();
}

bool Manager::is_administrator(const Client& client) const {
  return client.uid == administrator_ || client.uid == 0;
}

bool Manager::owns(const Client& client, card::InstanceId instance) const {
  const auto holding = holdings_.find(instance);
  return holding != holdings_.end() && holding->second.owner == &client;
}

bool Manager::may_inspect(const Client& client, card::InstanceId instance) const {
  const auto holding = holdings_.find(instance);
  return holding != holdings_.end() &&
         (is_administrator(client) || client.tenant() == holding->second.owner->tenant());
}

void Manager::require_instance(const Client& client, card::InstanceId instance) const {
  if (!owns(client, instance)) {
    throw card::Refusal(ENOENT, fmt::format("the connection has no instance {}", instance));
  }
}

const card::Ring& Manager::require_ring(const Client& client, card::RingId ring) const {
  const auto found = device_.rings().find(ring);
  if (found == device_.rings().end() || !owns(client, found->second.instance)) {
    throw card::Refusal(ENOENT, fmt::format("the connection has no ring {}", ring));
  }
  return found->second;
}

// A client in a process namespace that the manager cannot see has pid 0, and owns nothing.
// A VM's rings lead to its own address, where every queue pair is its own.
void Manager::require_qp(const Client& client, std::uint32_t qp_number) {
  if (client.vm != nullptr) {
    if (qp_number > kMaxQpNumber) throw card::Refusal(EINVAL, "a queue pair's number has 24 bits");
  } else if (client.pid == 0 || qps_.owner_of(qp_number) != client.pid) {
    throw card::Refusal(EPERM, fmt::format("the process has no queue pair {}", qp_number));
  }
}

// Another process's ring can name the client's queue pair only by having outlived its own.
void Manager::take_qp_from_stale_ring(const Client& client, std::uint32_t qp_number) {
  for (auto next = device_.rings().begin(); next != device_.rings().end();) {
    const auto [id, ring] = *next++;
    const Client& owner = *holdings_.at(ring.instance).owner;
    if (ring.qp_number != qp_number || owner.vm != client.vm) continue;
    if (owner.pid == client.pid) {
      throw card::Refusal(EADDRINUSE,
                          fmt::format("queue pair {} has ring {} already", qp_number, id));
    }
    device_.destroy_ring(id);
  }
}

void Manager::require_quota(const Client& client, abi::Limit limit, std::uint64_t amount) const {
  const Tenant tenant = client.tenant();
  if (policy_.get(tenant, limit) == abi::kNoLimit) return;
  policy_.check(tenant, limit, usage_of(tenant)[limit] + amount);
}

card::ClassSet Manager::classes_for(const Client& client, std::optional<std::uint32_t> wanted) {
  const card::ClassSet allowed = policy_.classes_of(client.tenant());
  if (!wanted) return allowed;
  require_tenant_class(*wanted);
  if (!allowed.test(*wanted)) {
    throw card::Refusal(EPERM, fmt::format("{} may not use class {}", client.tenant(), *wanted));
  }
  return card::ClassSet().set(*wanted);
}

// Of the same tenant.
std::uint64_t Manager::connections_before(const Client& client) const {
  const auto tenant = connections_.find(client.tenant());
  if (tenant == connections_.end()) return 0;
  return std::ranges::find(tenant->second, &client) - tenant->second.begin();
}

abi::Usage Manager::usage_of(const Tenant& tenant) const {
  abi::Usage usage{};
  std::set<card::InstanceId> instances;
  for (const auto& [instance, holding] : holdings_) {
    if (holding.owner->tenant() != tenant) continue;
    instances.insert(instance);
    usage[abi::kDramBytes] += holding.dram_bytes;
  }
  const auto is_held = [&](const auto& entry) { return instances.contains(entry.second.instance); };
  usage[abi::kInstances] = instances.size();
  usage[abi::kFlows] = std::ranges::count_if(device_.flows(), is_held);
  usage[abi::kRings] = std::ranges::count_if(device_.rings(), is_held);
  if (connections_.contains(tenant)) usage[abi::kConnections] = connections_.at(tenant).size();
  return usage;
}

const Vm* Manager::vm_at(std::uint32_t address) const {
  for (const auto& [name, vm] : vms_) {
    if (vm.address == address) return &vm;
  }
  return nullptr;
}

}  // namespace nicasim::manager
