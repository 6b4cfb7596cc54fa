#include "tests/driver/verbs/endpoint.h"

#include <cstdlib>
#include <string>

#include "driver/abi/environment.h"

namespace nicasim::verbs::test {
namespace {

constexpr std::uint32_t kDepth = 64;

void check(int error) {
  if (error != 0) throw std::system_error(error, std::generic_category());
}

std::uint8_t gid_index() {
  const char* text = std::getenv("VERBS_TEST_GID");
  return text == nullptr ? 1 : std::stoi(text);
}

Owned<ibv_context> open_device(Side side) {
  ibv_device** list = ibv_get_device_list(nullptr);
  if (list == nullptr || list[0] == nullptr) throw std::runtime_error("run this under nicasim");
  const std::string near = std::getenv(abi::kVerbsSocketVariable);
  const char* far = std::getenv("VERBS_TEST_FAR_SOCKET");
  if (side == Side::kFar && far != nullptr) ::setenv(abi::kVerbsSocketVariable, far, 1);
  ibv_context* context = ibv_open_device(list[0]);
  ::setenv(abi::kVerbsSocketVariable, near.c_str(), 1);
  ibv_free_device_list(list);
  return own(context, ibv_close_device);
}

}  // namespace

Endpoint::Endpoint(Side side)
    : memory(1 << 16),
      context(open_device(side)),
      pd(own(ibv_alloc_pd(context.get()), ibv_dealloc_pd)),
      mr(own(ibv_reg_mr(pd.get(), memory.data(), memory.size(), kAllAccess | IBV_ACCESS_MW_BIND),
             ibv_dereg_mr)),
      channel(own(ibv_create_comp_channel(context.get()), ibv_destroy_comp_channel)),
      cq(own(ibv_create_cq(context.get(), 4 * kDepth, this, channel.get(), 0), ibv_destroy_cq)) {
  for (std::size_t i = 0; i < memory.size(); ++i) memory[i] = side == Side::kNear ? i : ~i;
}

void Endpoint::create_qp(ibv_qp_type type, ibv_qp_init_attr_ex attributes) {
  attributes.qp_type = type;
  attributes.send_cq = attributes.recv_cq = cq.get();
  attributes.cap = {kDepth, kDepth, 32, 32, 512};
  attributes.comp_mask |= type == IBV_QPT_XRC_RECV ? IBV_QP_INIT_ATTR_XRCD : IBV_QP_INIT_ATTR_PD;
  attributes.pd = pd.get();
  attributes.xrcd = xrcd.get();
  qp = own(ibv_create_qp_ex(context.get(), &attributes), ibv_destroy_qp);
}

ibv_ah_attr Endpoint::address_of(const Endpoint& peer) const {
  ibv_ah_attr attributes{.grh = {.sgid_index = gid_index()}, .is_global = 1, .port_num = 1};
  check(ibv_query_gid(peer.context.get(), 1, gid_index(), &attributes.grh.dgid));
  return attributes;
}

void Endpoint::connect(const Endpoint& peer) const {
  ibv_qp_attr attributes{.path_mtu = IBV_MTU_1024,
                         .qkey = kQkey,
                         .dest_qp_num = peer.qp->qp_num,
                         .qp_access_flags = kAllAccess,
                         .ah_attr = address_of(peer),
                         .max_rd_atomic = 4,
                         .max_dest_rd_atomic = 4,
                         .min_rnr_timer = 12,
                         .port_num = 1,
                         .timeout = 14,
                         .retry_cnt = 7,
                         .rnr_retry = 7};
  constexpr int kInit = IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT;
  int masks[] = {kInit | IBV_QP_ACCESS_FLAGS,
                 IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN,
                 IBV_QP_STATE | IBV_QP_SQ_PSN};
  if (qp->qp_type == IBV_QPT_UD) {
    masks[0] = kInit | IBV_QP_QKEY;
    masks[1] = IBV_QP_STATE;
  } else if (qp->qp_type != IBV_QPT_UC) {
    masks[1] |= IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER;
    masks[2] |= IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC;
  }
  for (const ibv_qp_state state : {IBV_QPS_INIT, IBV_QPS_RTR, IBV_QPS_RTS}) {
    attributes.qp_state = state;
    check(ibv_modify_qp(qp.get(), &attributes, masks[state - IBV_QPS_INIT]));
  }
}

std::uint64_t Endpoint::address(std::size_t offset) const {
  return reinterpret_cast<std::uintptr_t>(&memory.at(offset));
}

ibv_sge Endpoint::range(std::size_t offset, std::uint32_t length) const {
  return {address(offset), length, mr->lkey};
}

std::vector<std::uint8_t> Endpoint::bytes(std::size_t offset, std::size_t length) const {
  return {&memory.at(offset), &memory.at(offset) + length};
}

int Endpoint::post(ibv_send_wr request, std::vector<ibv_sge> list) const {
  request.sg_list = list.data();
  request.num_sge = static_cast<int>(list.size());
  ibv_send_wr* rejected = nullptr;
  return ibv_post_send(qp.get(), &request, &rejected);
}

int Endpoint::post_receive(std::vector<ibv_sge> list) const {
  ibv_recv_wr request{.sg_list = list.data(), .num_sge = static_cast<int>(list.size())};
  ibv_recv_wr* rejected = nullptr;
  return srq ? ibv_post_srq_recv(srq.get(), &request, &rejected)
             : ibv_post_recv(qp.get(), &request, &rejected);
}

ibv_wc Endpoint::await_completion() const {
  ibv_wc completion{};
  int count = 0;
  while (count == 0) count = ibv_poll_cq(cq.get(), 1, &completion);
  check(count < 0 ? errno : 0);
  return completion;
}

}  // namespace nicasim::verbs::test
