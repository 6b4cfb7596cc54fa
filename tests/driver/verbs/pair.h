// The fixture of the driver's tests: two ends, on one host or on two.
#pragma once

#include <fcntl.h>
#include <gmock/gmock.h>

#include "tests/driver/verbs/endpoint.h"

namespace nicasim::verbs::test {

inline constexpr ibv_wc_status kOk = IBV_WC_SUCCESS;
inline constexpr std::uint32_t kImmediate = 0x11223344;

class Pair : public ::testing::Test {
 protected:
  void connect(ibv_qp_type type = IBV_QPT_RC, const ibv_qp_init_attr_ex& attributes = {}) {
    near.create_qp(type, attributes);
    far.create_qp(type);
    near.connect(far);
    far.connect(near);
  }

  ibv_send_wr request(ibv_wr_opcode opcode, unsigned flags = IBV_SEND_SIGNALED) const {
    ibv_send_wr made{.opcode = opcode, .send_flags = flags};
    made.imm_data = htobe32(kImmediate);
    made.wr.rdma = {far.address(), far.mr->rkey};
    return made;
  }

  ibv_wc_status perform(const ibv_send_wr& work, const std::vector<ibv_sge>& list = {}) const {
    EXPECT_EQ(near.post(work, list), 0);
    return near.await_completion().status;
  }

  // In one packet, then in three.
  void expect_transfers(ibv_send_wr work, bool takes_receive) {
    for (const std::uint32_t length : {61, 2050}) {
      std::fill_n(near.memory.begin(), length, ++fill_);
      if (takes_receive) far.post_receive({far.range(0, 4096)});
      ASSERT_EQ(perform(work, {near.range(0, 10), near.range(10, length - 10)}), kOk);
      if (takes_receive) {
        const ibv_wc received = far.await_completion();
        EXPECT_EQ(received.byte_len, length);
        EXPECT_EQ(received.imm_data, work.opcode == IBV_WR_SEND ? 0 : work.imm_data);
      } else if (near.qp->qp_type == IBV_QPT_UC) {
        far.post_receive();
        perform(request(IBV_WR_SEND));
        far.await_completion();
      }
      EXPECT_EQ(far.bytes(0, length), near.bytes(0, length));
    }
  }

  void open_xrc_queue(Endpoint& end, int file) {
    ibv_xrcd_init_attr domain{IBV_XRCD_INIT_ATTR_FD | IBV_XRCD_INIT_ATTR_OFLAGS, file, O_CREAT};
    end.xrcd = own(ibv_open_xrcd(end.context.get(), &domain), ibv_close_xrcd);
    ibv_srq_init_attr_ex queue{.attr = {8, 1},
                               .comp_mask = IBV_SRQ_INIT_ATTR_TYPE | IBV_SRQ_INIT_ATTR_PD |
                                            IBV_SRQ_INIT_ATTR_XRCD | IBV_SRQ_INIT_ATTR_CQ,
                               .srq_type = IBV_SRQT_XRC,
                               .pd = end.pd.get(),
                               .xrcd = end.xrcd.get(),
                               .cq = end.cq.get()};
    end.srq = own(ibv_create_srq_ex(end.context.get(), &queue), ibv_destroy_srq);
  }

  Endpoint near{Side::kNear};
  Endpoint far{Side::kFar};

 private:
  std::uint8_t fill_ = 0;
};

}  // namespace nicasim::verbs::test
