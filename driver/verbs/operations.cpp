#include "driver/verbs/operations.h"

#include <algorithm>

#include "driver/verbs/boundary.h"
#include "driver/verbs/completion_queue.h"
#include "driver/verbs/memory.h"
#include "driver/verbs/queries.h"
#include "driver/verbs/queue_pair.h"
#include "driver/verbs/shared_queue.h"

namespace nicasim::verbs {
namespace {

void install_basic(ibv_context_ops& table) {
  table.post_send = [](ibv_qp* qp, ibv_send_wr* request, ibv_send_wr** rejected) {
    return QueuePair::of(qp).send_queue().post(request, rejected);
  };
  table.post_recv = [](ibv_qp* qp, ibv_recv_wr* request, ibv_recv_wr** rejected) {
    return QueuePair::of(qp).post_receive(request, rejected);
  };
  table.post_srq_recv = [](ibv_srq* srq, ibv_recv_wr* request, ibv_recv_wr** rejected) {
    return post_receives(SharedQueue::of(srq).ring(), request, rejected);
  };
  table.poll_cq = [](ibv_cq* cq, int count, ibv_wc* completions) {
    return CompletionQueue::of(cq).poll(std::span(completions, std::max(count, 0)));
  };
  table.req_notify_cq = [](ibv_cq* cq, int solicited_only) {
    CompletionQueue::of(cq).request_event(solicited_only != 0);
    return 0;
  };
  table.alloc_mw = [](ibv_pd* pd, ibv_mw_type type) {
    return result_of([&] { return allocate_window(pd, type); });
  };
  table.bind_mw = [](ibv_qp* qp, ibv_mw* window, ibv_mw_bind* bind) {
    return QueuePair::of(qp).send_queue().bind_window(*window, *bind);
  };
  table.dealloc_mw = [](ibv_mw* window) { return error_of([&] { destroy_plain(window); }); };
}

void install_extended(verbs_context& table) {
  table.query_device_ex = [](auto... arguments) {
    return error_of([&] { query_device(arguments...); });
  };
  table.query_port = [](auto... arguments) { return error_of([&] { query_port(arguments...); }); };
  table.query_rt_values = [](auto... arguments) {
    return error_of([&] { query_clock(arguments...); });
  };
  table.advise_mr = [](auto... arguments) {
    return error_of([&] { advise_memory(arguments...); });
  };
  table.create_cq_ex = [](ibv_context* context, ibv_cq_init_attr_ex* attributes) -> ibv_cq_ex* {
    return result_of([&] { return new CompletionQueue(context, *attributes); });
  };
  table.create_srq_ex = [](ibv_context* context, ibv_srq_init_attr_ex* attributes) -> ibv_srq* {
    return result_of([&] { return new SharedQueue(context, *attributes); });
  };
  table.get_srq_num = [](ibv_srq* srq, std::uint32_t* number) {
    *number = SharedQueue::of(srq).number();
    return 0;
  };
  table.create_qp_ex = [](ibv_context* context, ibv_qp_init_attr_ex* attributes) {
    return result_of([&] { return &(new QueuePair(context, *attributes))->qp_base; });
  };
  table.open_qp = [](ibv_context* context, ibv_qp_open_attr* attributes) {
    return result_of([&] { return &(new QueuePair(context, *attributes))->qp_base; });
  };
  table.open_xrcd = [](auto... arguments) {
    return result_of([&] { return open_xrc_domain(arguments...); });
  };
  table.close_xrcd = [](ibv_xrcd* domain) {
    return error_of([&] { destroy_plain(static_cast<XrcDomain*>(domain)); });
  };
}

}  // namespace

void install_operations(ibv_context* context) {
  install_basic(context->ops);
  install_extended(*verbs_get_ctx(context));
}

}  // namespace nicasim::verbs
