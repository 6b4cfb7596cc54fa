// Shares a card among clients: knows who owns what, and lets nobody else touch it.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <map>
#include <string_view>
#include <vector>

#include "driver/abi/manager_protocol.h"
#include "driver/manager/card.h"
#include "driver/manager/netdev.h"

namespace nicasim::manager {

// One connection, known by its address. The kernel vouches for the ids.
struct Client {
  pid_t pid;
  uid_t uid;
};

// Failures are Refusal or CardLost. What belongs to others is refused as if it did not exist.
class Manager {
 public:
  // `administrator`, like root, may inspect the instances of every user.
  Manager(Card& card, QpDirectory& qps, Netdev netdev, uid_t administrator);

  // On the instances and rings of this very connection.
  InstanceId create(const Client& client, std::string_view netdev, const Uuid& ikernel,
                    std::uint32_t log_dram_size);
  void destroy(const Client& client, InstanceId instance);
  std::uint32_t access(const Client& client, const abi::AccessRequest& request);
  FlowIds attach(const Client& client, InstanceId instance, int socket);
  void detach(const Client& client, InstanceId instance, int socket);
  RingId create_ring(const Client& client, InstanceId instance, std::uint32_t qp_number);
  void destroy_ring(const Client& client, RingId ring);
  void update_credits(const Client& client, RingId ring, std::uint16_t limit);
  void disconnect(const Client& client);

  // On those that the client's user may inspect.
  std::uint32_t access_as_user(const Client& client, const abi::AccessRequest& request);
  std::vector<abi::InstanceRecord> list_instances(const Client& client) const;
  std::vector<abi::FlowRecord> list_flows(const Client& client) const;
  std::vector<abi::RingRecord> list_rings(const Client& client) const;

  // On the card as a whole.
  std::vector<abi::SlotRecord> list_slots() const;
  std::vector<abi::CounterRecord> list_counters();

 private:
  bool owns(const Client& client, InstanceId instance) const;
  bool may_inspect(const Client& client, InstanceId instance) const;
  void require_instance(const Client& client, InstanceId instance) const;
  const Ring& require_ring(const Client& client, RingId ring) const;
  void require_qp(const Client& client, std::uint32_t qp_number);
  void take_qp_from_stale_ring(const Client& client, std::uint32_t qp_number);

  Card& card_;
  QpDirectory& qps_;
  const Netdev netdev_;
  const uid_t administrator_;
  std::map<InstanceId, const Client*> owners_;
};

}  // namespace nicasim::manager
