#include "driver/abi/verbs_commands.h"

namespace nicasim::abi {

void copy_qp_attributes(const ibv_qp_attr& from, std::uint32_t mask, ibv_qp_attr& to) {
  const auto copy = [&](std::uint32_t bit, auto field) {
    if ((mask & bit) != 0) to.*field = from.*field;
  };
  copy(IBV_QP_STATE, &ibv_qp_attr::qp_state);
  copy(IBV_QP_CUR_STATE, &ibv_qp_attr::cur_qp_state);
  copy(IBV_QP_EN_SQD_ASYNC_NOTIFY, &ibv_qp_attr::en_sqd_async_notify);
  copy(IBV_QP_ACCESS_FLAGS, &ibv_qp_attr::qp_access_flags);
  copy(IBV_QP_PKEY_INDEX, &ibv_qp_attr::pkey_index);
  copy(IBV_QP_PORT, &ibv_qp_attr::port_num);
  copy(IBV_QP_QKEY, &ibv_qp_attr::qkey);
  copy(IBV_QP_PATH_MTU, &ibv_qp_attr::path_mtu);
  copy(IBV_QP_TIMEOUT, &ibv_qp_attr::timeout);
  copy(IBV_QP_RETRY_CNT, &ibv_qp_attr::retry_cnt);
  copy(IBV_QP_RNR_RETRY, &ibv_qp_attr::rnr_retry);
  copy(IBV_QP_RQ_PSN, &ibv_qp_attr::rq_psn);
  copy(IBV_QP_MAX_QP_RD_ATOMIC, &ibv_qp_attr::max_rd_atomic);
  copy(IBV_QP_MIN_RNR_TIMER, &ibv_qp_attr::min_rnr_timer);
  copy(IBV_QP_SQ_PSN, &ibv_qp_attr::sq_psn);
  copy(IBV_QP_MAX_DEST_RD_ATOMIC, &ibv_qp_attr::max_dest_rd_atomic);
  copy(IBV_QP_DEST_QPN, &ibv_qp_attr::dest_qp_num);
  if ((mask & IBV_QP_AV) != 0) copy_address(from.ah_attr, to.ah_attr);
}

void copy_address(const ibv_ah_attr& from, ibv_ah_attr& to) {
  to.is_global = from.is_global;
  to.port_num = from.port_num;
  to.sl = from.sl;
  to.dlid = from.dlid;
  if (from.is_global == 0) return;
  to.grh.dgid = from.grh.dgid;
  to.grh.flow_label = from.grh.flow_label;
  to.grh.sgid_index = from.grh.sgid_index;
  to.grh.hop_limit = from.grh.hop_limit;
  to.grh.traffic_class = from.grh.traffic_class;
}

const char* opcode_name(std::uint32_t opcode) {
  switch (opcode) {
    case IBV_WR_SEND:
      return "SEND";
    case IBV_WR_SEND_WITH_IMM:
      return "SEND with immediate";
    case IBV_WR_SEND_WITH_INV:
      return "SEND with invalidate";
    case IBV_WR_RDMA_WRITE:
      return "WRITE";
    case IBV_WR_RDMA_WRITE_WITH_IMM:
      return "WRITE with immediate";
    case IBV_WR_RDMA_READ:
      return "READ";
    case IBV_WR_ATOMIC_CMP_AND_SWP:
      return "compare-and-swap";
    case IBV_WR_ATOMIC_FETCH_AND_ADD:
      return "fetch-and-add";
    case IBV_WR_ATOMIC_WRITE:
      return "atomic write";
    case IBV_WR_BIND_MW:
      return "window bind";
    case IBV_WR_LOCAL_INV:
      return "local invalidate";
    default:
      return "request of an unknown kind";
  }
}

const char* type_name(ibv_qp_type type) {
  if (type == IBV_QPT_RC) return "RC";
  if (type == IBV_QPT_UC) return "UC";
  return type == IBV_QPT_UD ? "UD" : "XRC";
}

const char* state_name(ibv_qp_state state) {
  constexpr std::array kNames = {"RESET", "INIT", "RTR", "RTS", "SQD", "SQE", "ERR"};
  return state < kNames.size() ? kNames[state] : "an unknown state";
}

bool supports(ibv_qp_type type, std::uint32_t opcode) {
  const bool reliable = type == IBV_QPT_RC || type == IBV_QPT_XRC_SEND;
  switch (opcode) {
    case IBV_WR_SEND:
    case IBV_WR_SEND_WITH_IMM:
      return type != IBV_QPT_XRC_RECV;
    case IBV_WR_RDMA_WRITE:
    case IBV_WR_RDMA_WRITE_WITH_IMM:
    case IBV_WR_BIND_MW:
    case IBV_WR_LOCAL_INV:
      return reliable || type == IBV_QPT_UC;
    case IBV_WR_RDMA_READ:
    case IBV_WR_ATOMIC_CMP_AND_SWP:
    case IBV_WR_ATOMIC_FETCH_AND_ADD:
    case IBV_WR_ATOMIC_WRITE:
    case IBV_WR_SEND_WITH_INV:
      return reliable;
    default:
      return false;
  }
}

}  // namespace nicasim::abi
