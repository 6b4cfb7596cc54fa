#pragma once

#include <functional>

#include "driver/abi/cm_channel.h"
#include "sim/models/cm/event_queue.h"
#include "sim/models/cm/host.h"

namespace nicasim::cm {

// An open /dev/infiniband/rdma_cm: executes the commands of the kernel's ucma interface. Its
// identifiers end with it.
class Channel {
 public:
  Channel(Host& host, pid_t opener, std::function<void()> send_token)
      : host_(host), events_(opener, std::move(send_token)) {}
  Channel(const Channel&) = delete;
  ~Channel() { host_.destroy_all_on(events_); }

  // Never waits: GET_EVENT gives EAGAIN when there is none.
  abi::CmReply execute(const abi::CmRequest& request);

 private:
  void dispatch(const abi::CmRequest& request, abi::CmReply& reply);
  Identifier& identifier(std::uint32_t handle) const { return host_.find(handle, events_); }

  rdma_ucm_create_id_resp create(const rdma_ucm_create_id& command);
  rdma_ucm_destroy_id_resp destroy(const rdma_ucm_destroy_id& command);
  rdma_ucm_event_resp next_event();
  void resolve_address(const rdma_ucm_resolve_addr& command, const abi::CmRoute& route);
  void query(const rdma_ucm_query& command, abi::CmReply& reply);
  void reject(const rdma_ucm_reject& command);
  void set_option(const rdma_ucm_set_option& command, std::span<const std::byte> value);
  void migrate(const rdma_ucm_migrate_id& command, abi::CmReply& reply);
  rdma_ucm_create_id_resp join(const rdma_ucm_join_mcast& command);

  Host& host_;
  EventQueue events_;
};

}  // namespace nicasim::cm
