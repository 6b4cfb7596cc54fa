#include "driver/verbs/queue_pair.h"

#include <cstring>

#include "driver/verbs/completion_queue.h"
#include "driver/verbs/shared_queue.h"

namespace nicasim::verbs {

QueuePair::QueuePair(ibv_context* context, ibv_qp_init_attr_ex& attributes)
    : ibv_qp_ex{{.context = context,
                 .qp_context = attributes.qp_context,
                 .qp_type = attributes.qp_type}},
      signal_all_(attributes.sq_sig_all != 0) {
  constexpr std::uint32_t kKnownFields = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_XRCD |
                                         IBV_QP_INIT_ATTR_CREATE_FLAGS |
                                         IBV_QP_INIT_ATTR_SEND_OPS_FLAGS;
  const auto has = [&](std::uint32_t fields) { return (attributes.comp_mask & fields) != 0; };
  const ibv_qp_type type = attributes.qp_type;
  require(!has(~kKnownFields), EOPNOTSUPP);
  require(!has(IBV_QP_INIT_ATTR_CREATE_FLAGS) || attributes.create_flags == 0, EOPNOTSUPP);
  if (has(IBV_QP_INIT_ATTR_SEND_OPS_FLAGS)) send_queue_.enable_builders(attributes.send_ops_flags);

  Context& device = Context::of(context);
  abi::CreateQp command{.type = type, .signal_all = signal_all_};
  if (type == IBV_QPT_XRC_RECV) {
    require(has(IBV_QP_INIT_ATTR_XRCD));
    command.xrc_domain = device.handle_of(static_cast<XrcDomain*>(attributes.xrcd));
    // Unused here, but librdmacm takes its PD back from the queue pair.
    if (has(IBV_QP_INIT_ATTR_PD)) qp_base.pd = attributes.pd;
  } else {
    require(has(IBV_QP_INIT_ATTR_PD));
    command.capacity = attributes.cap;
    command.pd = device.handle_of(qp_base.pd = attributes.pd);
    command.send_cq = device.handle_of(qp_base.send_cq = attributes.send_cq);
  }
  if (type != IBV_QPT_XRC_RECV && type != IBV_QPT_XRC_SEND) {
    command.receive_cq = device.handle_of(qp_base.recv_cq = attributes.recv_cq);
    command.srq = device.handle_of(qp_base.srq = attributes.srq);
  }

  std::vector<UniqueFd> fds;
  const abi::CreateQp::Reply created = device.connection().call(command, &fds);
  qp_base.handle = created.handle;
  qp_base.qp_num = created.number;
  memory_ = device.map_queue(created.handle, fds, created.receive);
  send_queue_.ring().attach(device.connection(), created.handle, {memory_.data(), created.send});
  receive_ring_.attach(device.connection(), created.handle, {memory_.data(), created.receive});
  device.track(created.handle, &qp_base);
  attributes.cap = capacity_ = created.capacity;
}

QueuePair::QueuePair(ibv_context* context, const ibv_qp_open_attr& attributes)
    : ibv_qp_ex{{.context = context, .qp_type = IBV_QPT_XRC_RECV}} {
  constexpr std::uint32_t kRequired =
      IBV_QP_OPEN_ATTR_NUM | IBV_QP_OPEN_ATTR_XRCD | IBV_QP_OPEN_ATTR_TYPE;
  require((attributes.comp_mask & kRequired) == kRequired &&
          attributes.qp_type == IBV_QPT_XRC_RECV);
  if ((attributes.comp_mask & IBV_QP_OPEN_ATTR_CONTEXT) != 0) {
    qp_base.qp_context = attributes.qp_context;
  }
  Context& device = Context::of(context);
  const abi::Created opened = device.connection().call(abi::OpenXrcQp{
      device.handle_of(static_cast<XrcDomain*>(attributes.xrcd)), attributes.qp_num});
  qp_base.handle = opened.handle;
  qp_base.qp_num = opened.number;
}

void QueuePair::destroy() {
  const EventCounts given = Context::of(qp_base.context).destroy(qp_base.handle);
  purge_completions();
  await_acknowledgement(qp_base, qp_base.events_completed, given.asynchronous);
}

void QueuePair::purge_completions() {
  for (ibv_cq* cq : {qp_base.send_cq, qp_base.recv_cq}) {
    if (cq != nullptr) CompletionQueue::of(cq).purge(qp_base.handle);
  }
}

void QueuePair::set_state(ibv_qp_state state) {
  state_ = qp_base.state = state;
}

void QueuePair::modify(const ibv_qp_attr& attributes, int mask) {
  abi::ModifyQp command;
  std::memset(&command, 0, sizeof command);
  command.qp = qp_base.handle;
  command.mask = mask;
  abi::copy_qp_attributes(attributes, mask, command.attributes);
  Context::of(qp_base.context).connection().call(command);
  if ((mask & IBV_QP_STATE) == 0) return;
  set_state(attributes.qp_state);
  if (attributes.qp_state == IBV_QPS_RESET) purge_completions();
}

void QueuePair::query(ibv_qp_attr& attributes, ibv_qp_init_attr& initial) {
  attributes = Context::of(qp_base.context).connection().call(abi::QueryQp{qp_base.handle});
  attributes.cap = capacity_;
  set_state(attributes.qp_state);
  initial = {qp_base.qp_context, qp_base.send_cq, qp_base.recv_cq, qp_base.srq,
             capacity_,          qp_base.qp_type, signal_all_};
}

void QueuePair::set_membership(const ibv_gid& group, bool member) {
  Context::of(qp_base.context).connection().call(abi::SetMembership{group, qp_base.handle, member});
}

int QueuePair::post_receive(ibv_recv_wr* request, ibv_recv_wr** rejected) {
  if (state_ != IBV_QPS_RESET && qp_base.recv_cq != nullptr && qp_base.srq == nullptr) {
    return post_receives(receive_ring_, request, rejected);
  }
  *rejected = request;
  return EINVAL;
}

}  // namespace nicasim::verbs
