// Shares a card among clients: knows who owns what, and lets nobody else touch it.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string_view>
#include <vector>

#include "driver/abi/tenant_protocol.h"
#include "driver/card/card.h"
#include "driver/manager/client.h"
#include "driver/manager/netdev.h"
#include "driver/manager/policy.h"

namespace nicasim::manager {

// Failures are Refusal or CardLost. What belongs to others is refused as if it did not exist.
class Manager {
 public:
  // `administrator`, like root, may inspect the instances of every tenant, and sets the policy.
  Manager(card::Device& device, card::QpDirectory& qps, Netdev netdev, uid_t administrator);

  // Refuses a client that is far beyond its tenant's quota of connections. One that is just beyond
  // it may look around, so that it can be told why it can create nothing.
  void connect(const Client& client);
  void disconnect(const Client& client);

  // On the instances and rings of this very connection.
  void require_netdev(std::string_view name) const;
  card::InstanceId create(const Client& client, const card::Uuid& ikernel,
                          std::uint32_t log_dram_size = 0,
                          std::optional<std::uint32_t> traffic_class = std::nullopt);
  void destroy(const Client& client, card::InstanceId instance);
  std::uint32_t access(const Client& client, const abi::AccessRequest& request);
  card::FlowIds attach(const Client& client, card::InstanceId instance, int socket);
  card::FlowIds attach(const Client& client, card::InstanceId instance, card::Endpoint endpoint);
  void detach(const Client& client, card::InstanceId instance, int socket);
  void detach(const Client& client, card::InstanceId instance, card::Endpoint endpoint);
  card::RingId create_ring(const Client& client, card::InstanceId instance,
                           std::uint32_t qp_number);
  void destroy_ring(const Client& client, card::RingId ring);
  void update_credits(const Client& client, card::RingId ring, std::uint16_t limit);

  // On what the client's user may inspect.
  std::uint32_t access_as_user(const Client& client, const abi::AccessRequest& request);
  std::vector<abi::InstanceRecord> list_instances(const Client& client) const;
  std::vector<abi::FlowRecord> list_flows(const Client& client) const;
  std::vector<abi::RingRecord> list_rings(const Client& client) const;
  std::vector<abi::PlacementRecord> list_placements(const Client& client);
  std::vector<abi::TenantRecord> list_tenants(const Client& client) const;

  // On the card as a whole.
  std::vector<abi::SlotRecord> list_slots() { return device_.list_slots(); }
  std::vector<abi::CounterRecord> list_counters();
  std::vector<abi::ClassRecord> list_classes();

  // For administrators only (administration.cpp).
  void set_limit(const Client& client, const abi::SetLimitRequest& request);
  void set_weight(const Client& client, const abi::ClassRecord& request);
  void trust(const Client& client, const card::Uuid& ikernel);  // to keep tenants apart
  void add_vm(const Client& client, const abi::VmRecord& request, VmChannels& channels);
  void remove_vm(const Client& client, std::string_view name, VmChannels& channels);
  std::vector<abi::VmRecord> list_vms(const Client& client) const;
  card::Monitor monitor(const Client& client);  // it sees every tenant's packets

 private:
  struct Holding {
    const Client* owner;
    card::Uuid ikernel;
    std::uint64_t dram_bytes;
  };

  card::Card& card();  // refused in a VM
  bool is_administrator(const Client& client) const;
  bool owns(const Client& client, card::InstanceId instance) const;
  bool may_inspect(const Client& client, card::InstanceId instance) const;
  void require_administrator(const Client& client) const;
  void require_instance(const Client& client, card::InstanceId instance) const;
  const card::Ring& require_ring(const Client& client, card::RingId ring) const;
  void require_qp(const Client& client, std::uint32_t qp_number);
  void require_quota(const Client& client, abi::Limit limit, std::uint64_t amount) const;
  void require_safe_company(const Client& client, const card::Uuid& ikernel) const;
  void require_tenant_class(std::uint64_t traffic_class);
  void require_unused_address(std::uint32_t address) const;
  void take_qp_from_stale_ring(const Client& client, std::uint32_t qp_number);
  card::ClassSet classes_for(const Client& client, std::optional<std::uint32_t> wanted);
  std::uint64_t connections_before(const Client& client) const;
  abi::Usage usage_of(const Tenant& tenant) const;
  const Vm* vm_at(std::uint32_t address) const;

  card::Device& device_;
  card::QpDirectory& qps_;
  const Netdev netdev_;
  const uid_t administrator_;
  Policy policy_;
  std::set<card::Uuid> trusted_;  // besides the ikernels that ship
  std::map<std::string, Vm, std::less<>> vms_;
  std::map<Tenant, std::vector<const Client*>> connections_;  // oldest first
  std::map<card::InstanceId, Holding> holdings_;
};

}  // namespace nicasim::manager
