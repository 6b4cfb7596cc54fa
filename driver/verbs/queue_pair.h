#pragma once

#include <infiniband/verbs.h>

#include <atomic>

#include "driver/verbs/context.h"
#include "driver/verbs/send_queue.h"
#include "driver/verbs/work_ring.h"

namespace nicasim::verbs {

class QueuePair : public ibv_qp_ex {
 public:
  static QueuePair& of(ibv_qp_ex* qp) { return static_cast<QueuePair&>(*qp); }
  static QueuePair& of(ibv_qp* qp) { return of(reinterpret_cast<ibv_qp_ex*>(qp)); }

  // Writes the sizes that it really has back to `attributes`.
  QueuePair(ibv_context* context, ibv_qp_init_attr_ex& attributes);
  // Opens the receiving end of XRC, which another process may have made.
  QueuePair(ibv_context* context, const ibv_qp_open_attr& attributes);
  // Before it is deleted.
  void destroy();

  void modify(const ibv_qp_attr& attributes, int mask);
  void query(ibv_qp_attr& attributes, ibv_qp_init_attr& initial);
  void set_membership(const ibv_gid& group, bool member);

  // It was made for the ibv_wr_* calls.
  bool is_extended() const { return wr_start != nullptr; }
  bool accepts_sends() const { return state_ >= IBV_QPS_RTS; }
  const ibv_qp_cap& capacity() const { return capacity_; }
  SendQueue& send_queue() { return send_queue_; }
  int post_receive(ibv_recv_wr* request, ibv_recv_wr** rejected);

 private:
  void set_state(ibv_qp_state state);
  void purge_completions();

  abi::SharedMemory memory_;
  SendQueue send_queue_{*this};
  WorkRing receive_ring_;
  ibv_qp_cap capacity_{};
  bool signal_all_ = false;
  std::atomic<ibv_qp_state> state_ = IBV_QPS_RESET;
};

}  // namespace nicasim::verbs
