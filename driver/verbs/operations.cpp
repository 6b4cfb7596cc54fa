#include "driver/verbs/operations.h"

#include <algorithm>

#include "driver/verbs/boundary.h"
#include "driver/verbs/completion_queue.h"
#include "driver/verbs/device_memory.h"
#include "driver/verbs/domains.h"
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
    return SharedQueue::of(srq).ring().post(request, rejected);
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
  table.modify_cq = [](ibv_cq* cq, ibv_modify_cq_attr* attributes) {
    return error_of([&] { CompletionQueue::of(cq).modify(*attributes); });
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

void install_domains_and_memory(verbs_context& table) {
  table.alloc_td = [](auto... arguments) {
    return result_of([&] { return allocate_thread_domain(arguments...); });
  };
  table.dealloc_td = [](ibv_td* td) { return error_of([&] { free_thread_domain(td); }); };
  table.alloc_parent_domain = [](auto... arguments) {
    return result_of([&] { return allocate_parent_domain(arguments...); });
  };
  table.alloc_null_mr = [](ibv_pd* pd) {
    return result_of([&] { return allocate_null_region(pd); });
  };
  table.alloc_dm = [](auto... arguments) {
    return result_of([&] { return allocate_device_memory(arguments...); });
  };
  table.reg_dm_mr = [](auto... arguments) {
    return result_of([&] { return register_device_memory(arguments...); });
  };
  table.free_dm = [](ibv_dm* dm) {
    return error_of([&] { destroy_plain(static_cast<DeviceMemory*>(dm)); });
  };
}

int refuse_missing(ibv_context* context, const char* verb, const char* feature) {
  return errno = Context::of(context).connection().refuse(verb, EOPNOTSUPP, "the adapter has no %s",
                                                          feature);
}

// libibverbs would refuse these too, but without a word.
void install_refusals(verbs_context& table) {
  table.ibv_create_flow = [](ibv_qp* qp, ibv_flow_attr*) -> ibv_flow* {
    refuse_missing(qp->context, "ibv_create_flow", "flow steering");
    return nullptr;
  };
  table.create_counters = [](ibv_context* context, ibv_counters_init_attr*) -> ibv_counters* {
    refuse_missing(context, "ibv_create_counters", "flow counters");
    return nullptr;
  };
  table.create_wq = [](ibv_context* context, ibv_wq_init_attr*) -> ibv_wq* {
    refuse_missing(context, "ibv_create_wq", "receive-side scaling");
    return nullptr;
  };
  table.modify_qp_rate_limit = [](ibv_qp* qp, ibv_qp_rate_limit_attr*) {
    return refuse_missing(qp->context, "ibv_modify_qp_rate_limit", "rate limits");
  };
  table.post_srq_ops = [](ibv_srq* srq, ibv_ops_wr* request, ibv_ops_wr** rejected) {
    *rejected = request;
    return refuse_missing(srq->context, "ibv_post_srq_ops", "tag matching");
  };
}

}  // namespace

void install_operations(ibv_context* context) {
  install_basic(context->ops);
  install_extended(*verbs_get_ctx(context));
  install_domains_and_memory(*verbs_get_ctx(context));
  install_refusals(*verbs_get_ctx(context));
}

}  // namespace nicasim::verbs
