// Posts single work requests.
#pragma once

#include "host/connect/errors.h"
#include "host/connect/queue_pair.h"

namespace nicasim::examples {

// It is signalled, and lacks its SGEs.
inline ibv_send_wr send_request(ibv_wr_opcode opcode, const connect::RemoteBuffer& remote = {}) {
  ibv_send_wr request{.opcode = opcode, .send_flags = IBV_SEND_SIGNALED};
  request.wr.rdma = {remote.address, remote.rkey};
  return request;
}

inline void post_send(const connect::QueuePair& qp, ibv_send_wr request,
                      const connect::Buffer& local) {
  ibv_sge sge = local.sge();
  request.sg_list = &sge;
  request.num_sge = 1;
  ibv_send_wr* bad = nullptr;
  connect::check_status(ibv_post_send(qp.get(), &request, &bad), "cannot post a send");
}

inline void post_receive(const connect::QueuePair& qp, const connect::Buffer& local) {
  ibv_sge sge = local.sge();
  ibv_recv_wr request{.sg_list = &sge, .num_sge = 1};
  ibv_recv_wr* bad = nullptr;
  connect::check_status(ibv_post_recv(qp.get(), &request, &bad), "cannot post a receive");
}

}  // namespace nicasim::examples
