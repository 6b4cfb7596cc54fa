#include "sim/models/hca/send_work.h"

#include <fmt/core.h>

namespace nicasim::hca {
namespace {

using wire::Notice;
using wire::Operation;

constexpr std::uint32_t kAtomicBytes = 8;

SendTraits traits_of(std::uint32_t opcode) {
  switch (opcode) {
    case IBV_WR_SEND:
      return {IBV_WC_SEND, Operation::kSend};
    case IBV_WR_SEND_WITH_IMM:
      return {IBV_WC_SEND, Operation::kSend, Notice::kImmediate};
    case IBV_WR_SEND_WITH_INV:
      return {IBV_WC_SEND, Operation::kSend, Notice::kInvalidate};
    case IBV_WR_RDMA_WRITE:
      return {IBV_WC_RDMA_WRITE, Operation::kWrite};
    case IBV_WR_RDMA_WRITE_WITH_IMM:
      return {IBV_WC_RDMA_WRITE, Operation::kWrite, Notice::kImmediate};
    case IBV_WR_RDMA_READ:
      return {IBV_WC_RDMA_READ, Operation::kRead};
    case IBV_WR_ATOMIC_CMP_AND_SWP:
      return {IBV_WC_COMP_SWAP, Operation::kCompareSwap};
    case IBV_WR_ATOMIC_FETCH_AND_ADD:
      return {IBV_WC_FETCH_ADD, Operation::kFetchAdd};
    case IBV_WR_ATOMIC_WRITE:
      return {IBV_WC_ATOMIC_WRITE, Operation::kAtomicWrite};
    case IBV_WR_BIND_MW:
      return {IBV_WC_BIND_MW};
    case IBV_WR_LOCAL_INV:
      return {IBV_WC_LOCAL_INV};
    default:
      return {IBV_WC_SEND};
  }
}

}  // namespace

SendWork::SendWork(SendRequest request, ibv_qp_type type, std::uint32_t mtu)
    : SendRequest(std::move(request)), traits(traits_of(entry.opcode)) {
  const std::uint64_t total = inline_data.size() + total_length(list);
  const bool one_word = is_atomic() || is(Operation::kAtomicWrite);
  const std::uint32_t longest = type == IBV_QPT_UD ? mtu : abi::limits::kMessageBytes;
  if (malformed || !abi::supports(type, entry.opcode)) {
    fail(IBV_WC_LOC_QP_OP_ERR, "the program has overwritten it in the queue");
  } else if (fetches() && has(IBV_SEND_INLINE)) {
    fail(IBV_WC_LOC_QP_OP_ERR, "it brings data back, so it cannot be inline");
  } else if (total > longest) {
    fail(IBV_WC_LOC_LEN_ERR, fmt::format("it has {} bytes, and a message on {} has {} at most",
                                         total, abi::type_name(type), longest));
  } else if (one_word && total != kAtomicBytes) {
    fail(IBV_WC_LOC_LEN_ERR, fmt::format("it has {} bytes, and must have {}", total, kAtomicBytes));
  } else {
    length = total;
  }
}

StatusText explain(ibv_wc_status status) {
  switch (status) {
    case IBV_WC_LOC_LEN_ERR:
      return {"local_length", "the length does not fit the buffer, the MTU or the operation"};
    case IBV_WC_LOC_PROT_ERR:
      return {"local_protection", "a buffer is unmapped, or its lkey does not allow the access"};
    case IBV_WC_LOC_ACCESS_ERR:
      return {"local_access", "the peer may not use the memory that it named"};
    case IBV_WC_MW_BIND_ERR:
      return {"window_bind", "the window's state, or the region's range or rights, forbid it"};
    case IBV_WC_BAD_RESP_ERR:
      return {"bad_response", "the response does not fit the request; do the path MTUs agree?"};
    case IBV_WC_REM_INV_REQ_ERR:
      return {"remote_invalid_request",
              "the peer found it invalid, or its queue pair does not allow the operation"};
    case IBV_WC_REM_ACCESS_ERR:
      return {"remote_access", "the peer refused the rkey, the range or the kind of access"};
    case IBV_WC_REM_OP_ERR:
      return {"remote_operation", "the peer could not carry it out"};
    case IBV_WC_RETRY_EXC_ERR:
      return {"retries_exceeded",
              "the peer did not acknowledge it within retry_cnt retries: its queue pair may be "
              "destroyed or not ready, or the network may have lost the packets"};
    case IBV_WC_RNR_RETRY_EXC_ERR:
      return {"rnr_retries_exceeded", "the peer posted no receive within rnr_retry retries"};
    default:
      return {"local_operation", "the work request is not valid on this queue pair"};
  }
}

}  // namespace nicasim::hca
