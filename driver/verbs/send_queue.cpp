#include "driver/verbs/send_queue.h"

#include <endian.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "driver/verbs/memory.h"
#include "driver/verbs/queue_pair.h"

namespace nicasim::verbs {
namespace {

// Every other IBV_QP_EX_WITH_* flag is 1 << its opcode.
std::uint32_t opcode_of_flag(std::uint64_t flag) {
  if (flag == IBV_QP_EX_WITH_ATOMIC_WRITE) return IBV_WR_ATOMIC_WRITE;
  return flag < IBV_QP_EX_WITH_ATOMIC_WRITE ? std::countr_zero(flag) : IBV_WR_DRIVER1;
}

}  // namespace

SendQueue& SendQueue::of(ibv_qp_ex* qp) {
  return QueuePair::of(qp).send_queue();
}

bool SendQueue::check(bool condition, int error) {
  if (!condition && error_ == 0) error_ = error;
  return error_ == 0;
}

SendQueue& SendQueue::begin(std::uint32_t opcode, std::uint64_t id, std::uint32_t flags) {
  entry_ = &scratch_;
  if (!check(qp_.accepts_sends() && abi::supports(qp_.qp_base.qp_type, opcode)) ||
      !check(!ring_.lost(), EIO)) {
    return *this;
  }
  std::byte* slot = ring_.claim();
  if (!check(slot != nullptr, ENOMEM)) return *this;
  entry_ = static_cast<abi::SendEntry*>(std::memset(slot, 0, sizeof *entry_));
  entry_->id = id;
  entry_->opcode = opcode;
  entry_->flags = flags & ~IBV_SEND_INLINE;
  return *this;
}

SendQueue& SendQueue::begin(ibv_wr_opcode opcode) {
  return begin(opcode, qp_.wr_id, qp_.wr_flags);
}

SendQueue& SendQueue::set_remote(std::uint32_t rkey, std::uint64_t address) {
  entry_->rkey = rkey;
  entry_->address = address;
  return *this;
}

void SendQueue::set_operands(std::uint64_t swap_or_add, std::uint64_t compare) {
  entry_->atomic = {swap_or_add, compare};
}

void SendQueue::set_destination(const ibv_ah* address, std::uint32_t qp, std::uint32_t qkey) {
  if (!check(address != nullptr && address->context == qp_.qp_base.context)) return;
  entry_->datagram = {static_cast<const Address*>(address)->vector, qp, qkey};
}

void SendQueue::set_binding(const ibv_mw* window, std::uint32_t rkey,
                            const ibv_mw_bind_info& info) {
  if (!check(window != nullptr && (info.mr != nullptr || info.length == 0))) return;
  set_remote(rkey, info.addr);
  entry_->bind = {info.length, window->rkey, info.mr != nullptr ? info.mr->lkey : 0,
                  info.mw_access_flags};
}

void SendQueue::set_list(std::span<const ibv_sge> list) {
  if (!check(entry_ != &scratch_ && list.size() <= qp_.capacity().max_send_sge)) return;
  entry_->flags &= ~IBV_SEND_INLINE;
  entry_->count = list.size();
  std::copy(list.begin(), list.end(), reinterpret_cast<ibv_sge*>(entry_ + 1));
}

void SendQueue::append_inline(const void* data, std::size_t length) {
  const std::uint32_t used = (entry_->flags & IBV_SEND_INLINE) != 0 ? entry_->count : 0;
  if (!check(entry_ != &scratch_ && length <= qp_.capacity().max_inline_data - used)) return;
  entry_->flags |= IBV_SEND_INLINE;
  entry_->count = used + length;
  std::copy_n(static_cast<const std::byte*>(data), length,
              reinterpret_cast<std::byte*>(entry_ + 1) + used);
}

void SendQueue::write(const ibv_send_wr& request) {
  const auto& atomic = request.wr.atomic;
  begin(request.opcode, request.wr_id, request.send_flags);
  set_remote(request.wr.rdma.rkey, request.wr.rdma.remote_addr);
  entry_->remote_srq = request.qp_type.xrc.remote_srqn;
  switch (request.opcode) {
    case IBV_WR_SEND_WITH_IMM:
    case IBV_WR_RDMA_WRITE_WITH_IMM:
      set_notice(be32toh(request.imm_data));
      break;
    case IBV_WR_SEND_WITH_INV:
      set_notice(request.invalidate_rkey);
      break;
    case IBV_WR_ATOMIC_CMP_AND_SWP:
      set_remote(atomic.rkey, atomic.remote_addr).set_operands(atomic.swap, atomic.compare_add);
      break;
    case IBV_WR_ATOMIC_FETCH_AND_ADD:
      set_remote(atomic.rkey, atomic.remote_addr).set_operands(atomic.compare_add, 0);
      break;
    case IBV_WR_LOCAL_INV:
      return set_notice(request.invalidate_rkey);
    case IBV_WR_BIND_MW:
      return set_binding(request.bind_mw.mw, request.bind_mw.rkey, request.bind_mw.bind_info);
    default:
      break;
  }
  if (qp_.qp_base.qp_type == IBV_QPT_UD) {
    set_destination(request.wr.ud.ah, request.wr.ud.remote_qpn, request.wr.ud.remote_qkey);
  }
  if (!check(request.num_sge >= 0)) return;
  const std::span<const ibv_sge> list(request.sg_list, request.num_sge);
  if ((request.send_flags & IBV_SEND_INLINE) == 0) return set_list(list);
  for (const ibv_sge& part : list) append_inline(reinterpret_cast<void*>(part.addr), part.length);
}

int SendQueue::post(ibv_send_wr* request, ibv_send_wr** rejected) {
  const std::lock_guard lock(ring_);
  for (; request != nullptr; request = request->next) {
    write(*request);
    if (error_ == 0) continue;
    if (entry_ != &scratch_) ring_.unclaim();
    *rejected = request;
    break;
  }
  ring_.publish();
  return std::exchange(error_, 0);
}

int SendQueue::bind_window(ibv_mw& window, const ibv_mw_bind& bind) {
  ibv_send_wr request{.wr_id = bind.wr_id, .opcode = IBV_WR_BIND_MW, .send_flags = bind.send_flags};
  request.bind_mw = {&window, ibv_inc_rkey(window.rkey), bind.bind_info};
  ibv_send_wr* rejected = nullptr;
  const int error = post(&request, &rejected);
  if (error == 0) window.rkey = request.bind_mw.rkey;
  return error;
}

void SendQueue::enable_builders(std::uint64_t operations) {
  for (; operations != 0; operations &= operations - 1) {
    require(abi::supports(qp_.qp_base.qp_type, opcode_of_flag(operations & -operations)),
            EOPNOTSUPP);
  }
  using Qp = ibv_qp_ex*;
  using Key = std::uint32_t;
  using Word = std::uint64_t;

  qp_.wr_start = [](Qp qp) {
    of(qp).ring_.lock();
    of(qp).entry_ = &of(qp).scratch_;
  };
  qp_.wr_abort = [](Qp qp) {
    of(qp).error_ = 0;
    of(qp).ring_.abandon();
    of(qp).ring_.unlock();
  };
  qp_.wr_complete = [](Qp qp) {
    const int error = of(qp).error_;
    if (error == 0) of(qp).ring_.publish();
    qp->wr_abort(qp);
    return error;
  };

  qp_.wr_send = [](Qp qp) { of(qp).begin(IBV_WR_SEND); };
  qp_.wr_send_imm = [](Qp qp, __be32 immediate) {
    of(qp).begin(IBV_WR_SEND_WITH_IMM).set_notice(be32toh(immediate));
  };
  qp_.wr_send_inv = [](Qp qp, Key key) { of(qp).begin(IBV_WR_SEND_WITH_INV).set_notice(key); };
  qp_.wr_send_tso = [](Qp qp, void*, std::uint16_t, std::uint16_t) { of(qp).begin(IBV_WR_TSO); };
  qp_.wr_rdma_write = [](Qp qp, Key key, Word address) {
    of(qp).begin(IBV_WR_RDMA_WRITE).set_remote(key, address);
  };
  qp_.wr_rdma_write_imm = [](Qp qp, Key key, Word address, __be32 immediate) {
    of(qp)
        .begin(IBV_WR_RDMA_WRITE_WITH_IMM)
        .set_remote(key, address)
        .set_notice(be32toh(immediate));
  };
  qp_.wr_rdma_read = [](Qp qp, Key key, Word address) {
    of(qp).begin(IBV_WR_RDMA_READ).set_remote(key, address);
  };
  qp_.wr_atomic_cmp_swp = [](Qp qp, Key key, Word address, Word compare, Word swap) {
    of(qp).begin(IBV_WR_ATOMIC_CMP_AND_SWP).set_remote(key, address).set_operands(swap, compare);
  };
  qp_.wr_atomic_fetch_add = [](Qp qp, Key key, Word address, Word add) {
    of(qp).begin(IBV_WR_ATOMIC_FETCH_AND_ADD).set_remote(key, address).set_operands(add, 0);
  };
  qp_.wr_atomic_write = [](Qp qp, Key key, Word address, const void* value) {
    of(qp).begin(IBV_WR_ATOMIC_WRITE).set_remote(key, address).append_inline(value, sizeof(Word));
  };
  qp_.wr_local_inv = [](Qp qp, Key key) { of(qp).begin(IBV_WR_LOCAL_INV).set_notice(key); };
  qp_.wr_bind_mw = [](Qp qp, ibv_mw* window, Key key, const ibv_mw_bind_info* info) {
    of(qp).begin(IBV_WR_BIND_MW).set_binding(window, key, *info);
  };

  qp_.wr_set_ud_addr = [](Qp qp, ibv_ah* address, std::uint32_t number, Key qkey) {
    of(qp).set_destination(address, number, qkey);
  };
  qp_.wr_set_xrc_srqn = [](Qp qp, std::uint32_t number) { of(qp).entry_->remote_srq = number; };
  qp_.wr_set_sge = [](Qp qp, Key key, Word address, std::uint32_t length) {
    of(qp).set_list(std::array{ibv_sge{address, length, key}});
  };
  qp_.wr_set_sge_list = [](Qp qp, std::size_t count, const ibv_sge* list) {
    of(qp).set_list({list, count});
  };
  qp_.wr_set_inline_data = [](Qp qp, void* data, std::size_t length) {
    of(qp).append_inline(data, length);
  };
  qp_.wr_set_inline_data_list = [](Qp qp, std::size_t count, const ibv_data_buf* list) {
    for (const ibv_data_buf& part : std::span(list, count)) {
      of(qp).append_inline(part.addr, part.length);
    }
  };
}

}  // namespace nicasim::verbs
