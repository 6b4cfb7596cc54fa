#include "host/connect/queue_pair.h"

#include <rdma/rdma_cma.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <random>

#include "host/connect/errors.h"

namespace nicasim::connect {
namespace {

constexpr std::uint8_t kHopLimit = 64;
constexpr std::uint8_t kRnrTimer = 12;  // 0.64 ms

}  // namespace

ibv_sge Buffer::sge() const {
  if (bytes.size() > UINT32_MAX) fail(EMSGSIZE, "a buffer of 4 GiB or more does not fit one SGE");
  return {address(), static_cast<std::uint32_t>(bytes.size()), lkey};
}

ibv_ah_attr path_to(const Endpoint& peer, const Port& port) {
  ibv_ah_attr path{.dlid = peer.lid, .port_num = port.number()};
  if (peer.gid) {
    path.is_global = 1;
    path.grh = {.dgid = *peer.gid,
                .sgid_index = static_cast<std::uint8_t>(port.entry.gid_index),
                .hop_limit = kHopLimit};
  }
  return path;
}

void QueuePair::DestroyQp::operator()(ibv_qp* qp) const {
  if (id != nullptr) {
    rdma_destroy_qp(id);
  } else {
    ibv_destroy_qp(qp);
  }
}

QueuePair::QueuePair(ibv_context* context, Port port, rdma_cm_id* id, const Options& options)
    : port_(std::move(port)),
      sends_(context, options.capacity.max_send_wr, "send"),
      receives_(context, options.capacity.max_recv_wr, "receive"),
      qp_(nullptr, {id}),
      options_(options) {
  pd_.reset(ibv_alloc_pd(context));
  check(pd_ != nullptr, "cannot allocate a protection domain");

  ibv_qp_init_attr wish{.send_cq = sends_.get(),
                        .recv_cq = receives_.get(),
                        .cap = options.capacity,
                        .qp_type = options.type};
  if (id == nullptr) {
    qp_.reset(ibv_create_qp(pd(), &wish));
  } else if (rdma_create_qp(id, pd(), &wish) == 0) {
    qp_.reset(id->qp);
  }
  check(qp_ != nullptr, "cannot create a QP of the capacity asked for");

  ibv_device_attr device{};
  check_status(ibv_query_device(context, &device), "cannot query an RDMA device");
  endpoint_.qp_number = qp_->qp_num;
  endpoint_.reads = std::min<int>(options.reads, device.max_qp_rd_atom);
  reads_issued_ = std::min<int>(options.reads, device.max_qp_init_rd_atom);
}

QueuePair::QueuePair(rdma_cm_id* id, const Options& options)
    : QueuePair(id->verbs, {}, id, options) {}

QueuePair::QueuePair(const Port& port, const Options& options)
    : QueuePair(port.context.get(), port, nullptr, options) {
  endpoint_.lid = port.attributes.lid;
  if (port.attributes.link_layer == IBV_LINK_LAYER_ETHERNET || options.gid_index) {
    endpoint_.gid = port.entry.gid;
  }
  endpoint_.first_psn = options.first_psn.value_or(std::random_device()()) & kPsnMask;
  const unsigned access =
      options.type == IBV_QPT_RC ? kFullAccess : unsigned{IBV_ACCESS_REMOTE_WRITE};
  modify({.qp_state = IBV_QPS_INIT, .qp_access_flags = access, .port_num = port.number()},
         IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS, "cannot move the QP to INIT");
}

void QueuePair::connect_to(const Endpoint& peer, ibv_mtu mtu) {
  if (mtu > port_.attributes.active_mtu) {
    fail(EMSGSIZE, "a path MTU of " + std::to_string(128 << mtu) + " is more than " + port_.name() +
                       " carries");
  }
  if (!peer.gid && (peer.lid == 0 || endpoint_.lid == 0)) {
    fail(EDESTADDRREQ, "the peer gave no GID, and " +
                           (peer.lid == 0 ? "its LID is 0" : port_.name() + " has no LID"));
  }
  const bool reliable = options_.type == IBV_QPT_RC;
  modify({.qp_state = IBV_QPS_RTR,
          .path_mtu = mtu,
          .rq_psn = peer.first_psn,
          .dest_qp_num = peer.qp_number,
          .ah_attr = path_to(peer, port_),
          .max_dest_rd_atomic = reads_answered(),
          .min_rnr_timer = kRnrTimer},
         IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
             (reliable ? IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER : 0),
         "cannot move the QP to RTR with the peer's address");
  modify({.qp_state = IBV_QPS_RTS,
          .sq_psn = endpoint_.first_psn,
          .max_rd_atomic = static_cast<std::uint8_t>(std::min<int>(reads_issued_, peer.reads)),
          .timeout = options_.ack_timeout,
          .retry_cnt = options_.retries,
          .rnr_retry = options_.rnr_retries},
         IBV_QP_SQ_PSN | (reliable ? IBV_QP_MAX_QP_RD_ATOMIC | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT |
                                         IBV_QP_RNR_RETRY
                                   : 0),
         "cannot move the QP to RTS");
}

Buffer QueuePair::allocate(std::size_t size, unsigned access) {
  void* memory = nullptr;
  check_status(::posix_memalign(&memory, ::sysconf(_SC_PAGESIZE), size),
               "cannot allocate a buffer");
  belongings_.push_front({memory, std::free});
  std::memset(memory, 0, size);
  return register_memory({static_cast<std::uint8_t*>(memory), size}, access);
}

Buffer QueuePair::register_memory(std::span<std::uint8_t> bytes, unsigned access) {
  ibv_mr* const region = ibv_reg_mr(pd(), bytes.data(), bytes.size(), access);
  check(region != nullptr, "cannot register memory");
  belongings_.push_front({region, ibv_dereg_mr});
  return {bytes, region->lkey, region->rkey};
}

Report QueuePair::finish(Timeout timeout, const Report& ours) {
  return side_channel_ ? side_channel_->finish(ours, Deadline(timeout)) : Report{};
}

void QueuePair::modify(ibv_qp_attr attributes, int mask, const char* failure) const {
  check_status(ibv_modify_qp(get(), &attributes, IBV_QP_STATE | mask), failure);
}

}  // namespace nicasim::connect
