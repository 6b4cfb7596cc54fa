#include "host/guest/queues.h"

#include <forward_list>
#include <functional>

#include "host/guest/chain.h"
#include "host/guest/fault.h"

namespace nicasim::guest {
namespace {

// Calls visit(sge) for each SGE of the guest's list that is not empty. Empty ones are left out
// because some adapters read a length of 0 as 2 GiB.
template <typename Request, typename Visit>
void for_each_sge(const PageTable& memory, const Request& request, std::uint32_t limit,
                  Visit visit) {
  if (request.num_sge < 0 || static_cast<std::uint32_t>(request.num_sge) > limit) {
    fault(EINVAL, "num_sge is " + std::to_string(request.num_sge) + ", and the queue takes " +
                      std::to_string(limit));
  }
  for (int index = 0; index < request.num_sge; ++index) {
    const auto sge = memory.load<ibv_sge>(guest_value(request.sg_list) + index * sizeof(ibv_sge));
    if (sge.length > 0) visit(sge);
  }
}

// Gives the number of SGEs appended.
template <typename Request>
std::size_t translate_list(const Domain& domain, const Request& request, std::uint32_t limit,
                           std::vector<ibv_sge>& list) {
  const std::size_t before = list.size();
  for_each_sge(domain.memory(), request, limit,
               [&](const ibv_sge& sge) { domain.region_with_lkey(sge.lkey).split(sge, list); });
  const std::size_t count = list.size() - before;
  if (count > limit) {
    fault(EINVAL, "split at its pages, the request has " + std::to_string(count) +
                      " SGEs, and the queue takes " + std::to_string(limit));
  }
  return count;
}

Chain<ibv_recv_wr> translate_receives(const Domain& domain, Address first, std::uint32_t depth,
                                      std::uint32_t sge_limit) {
  return {domain.memory(), first, depth, [&](ibv_recv_wr& request, std::vector<ibv_sge>& list) {
            translate_list(domain, request, sge_limit, list);
          }};
}

// Lives until its requests are posted, because it holds their inline data.
class SendTranslator {
 public:
  SendTranslator(const Domain& domain, ibv_qp_type type, const ibv_qp_cap& capacity)
      : domain_(domain), type_(type), capacity_(capacity) {}

  void operator()(ibv_send_wr& request, std::vector<ibv_sge>& list) {
    // A provider may follow this pointer before it looks at the opcode.
    if (type_ == IBV_QPT_UD) request.wr.ud.ah = domain_.address(guest_value(request.wr.ud.ah));

    switch (request.opcode) {
      case IBV_WR_SEND:
      case IBV_WR_SEND_WITH_IMM:
      case IBV_WR_SEND_WITH_INV:
      case IBV_WR_RDMA_WRITE:
      case IBV_WR_RDMA_WRITE_WITH_IMM:
        if (is_inline(request)) {
          copy_inline(request, list);
        } else {
          translate_list(domain_, request, capacity_.max_send_sge, list);
        }
        return;
      case IBV_WR_RDMA_READ:
        translate_destination(request, list);
        return;
      case IBV_WR_ATOMIC_CMP_AND_SWP:
      case IBV_WR_ATOMIC_FETCH_AND_ADD:
        if (translate_destination(request, list) != 1) {
          fault(EINVAL, "an atomic's 8 bytes must be in one piece");
        }
        return;
      case IBV_WR_BIND_MW:
        translate_bind(request);
        return;
      case IBV_WR_LOCAL_INV:
        domain_.require_window_with_rkey(request.invalidate_rkey);
        return;
      default:  // These may hold pointers that we do not know of.
        fault(EOPNOTSUPP, "opcode " + std::to_string(request.opcode) + " is not translated");
    }
  }

 private:
  static bool is_inline(const ibv_send_wr& request) {
    return (request.send_flags & IBV_SEND_INLINE) != 0;
  }

  // With the inline flag, a provider could take the guest's addresses for pointers of its own.
  std::size_t translate_destination(const ibv_send_wr& request, std::vector<ibv_sge>& list) const {
    if (is_inline(request)) fault(EINVAL, "a READ or an atomic cannot be inline");
    return translate_list(domain_, request, capacity_.max_send_sge, list);
  }

  // Inline data needs no region, and in one piece it cannot exceed the SGE limit.
  void copy_inline(const ibv_send_wr& request, std::vector<ibv_sge>& list) {
    std::vector<std::byte>& data = inline_data_.emplace_front();
    for_each_sge(domain_.memory(), request, capacity_.max_send_sge, [&](const ibv_sge& sge) {
      if (sge.length > capacity_.max_inline_data - data.size()) {
        fault(EINVAL, "the inline data is more than the queue's " +
                          std::to_string(capacity_.max_inline_data) + " bytes");
      }
      data.resize(data.size() + sge.length);
      domain_.memory().read(sge.addr, std::span(data).last(sge.length));
    });
    if (data.empty()) return;
    list.push_back({reinterpret_cast<std::uintptr_t>(data.data()),
                    static_cast<std::uint32_t>(data.size()), 0});
  }

  void translate_bind(ibv_send_wr& request) const {
    request.bind_mw.mw = domain_.window(guest_value(request.bind_mw.mw));
    ibv_mr*& region = request.bind_mw.bind_info.mr;
    region = domain_.region(guest_value(region)).first();
  }

  const Domain& domain_;
  ibv_qp_type type_;
  const ibv_qp_cap& capacity_;
  std::forward_list<std::vector<std::byte>> inline_data_;
};

void require_same_pd(const Domain& domain, const ibv_pd* pd) {
  if (pd != domain.pd()) fault(EINVAL, "the queue is not in the guest's protection domain");
}

}  // namespace

QueuePair::QueuePair(const Domain& domain, ibv_qp* qp) : domain_(domain), qp_(qp) {
  if (qp->qp_type != IBV_QPT_RC && qp->qp_type != IBV_QPT_UC && qp->qp_type != IBV_QPT_UD) {
    fault(EOPNOTSUPP, "a guest's QP is RC, UC or UD");
  }
  require_same_pd(domain, qp->pd);
  ibv_qp_attr attributes{};
  ibv_qp_init_attr creation{};
  if (const int error = ibv_query_qp(qp, &attributes, IBV_QP_CAP, &creation); error != 0) {
    fault(error, "cannot query the QP");
  }
  capacity_ = creation.cap;
}

PostResult QueuePair::post_send(Address first) const {
  SendTranslator translator(domain_, qp_->qp_type, capacity_);
  return Chain<ibv_send_wr>(domain_.memory(), first, capacity_.max_send_wr, std::ref(translator))
      .post(
          [this](ibv_send_wr* chain, ibv_send_wr** bad) { return ibv_post_send(qp_, chain, bad); });
}

PostResult QueuePair::post_recv(Address first) const {
  if (qp_->srq != nullptr) return {EINVAL, first, "the QP receives through an SRQ"};
  return translate_receives(domain_, first, capacity_.max_recv_wr, capacity_.max_recv_sge)
      .post(
          [this](ibv_recv_wr* chain, ibv_recv_wr** bad) { return ibv_post_recv(qp_, chain, bad); });
}

SharedReceiveQueue::SharedReceiveQueue(const Domain& domain, ibv_srq* srq)
    : domain_(domain), srq_(srq) {
  require_same_pd(domain, srq->pd);
  if (const int error = ibv_query_srq(srq, &capacity_); error != 0) {
    fault(error, "cannot query the SRQ");
  }
}

PostResult SharedReceiveQueue::post_recv(Address first) const {
  return translate_receives(domain_, first, capacity_.max_wr, capacity_.max_sge)
      .post([this](ibv_recv_wr* chain, ibv_recv_wr** bad) {
        return ibv_post_srq_recv(srq_, chain, bad);
      });
}

}  // namespace nicasim::guest
