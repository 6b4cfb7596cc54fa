// Verbs objects and their rules. These cases need no peer.
#include <poll.h>
#include <sys/mman.h>

#include "host/examples/verbs/shuffled_memory.h"
#include "host/guest/queues.h"
#include "host/regress/cases/case.h"

namespace nicasim::regress {
namespace {

using connect::Owned;

class Objects : public Case {
 protected:
  void connect_ends() {
    end_.connect_to(other_.record(), target_.mtu());
    other_.connect_to(end_.record(), target_.mtu());
  }

  int move_to(ibv_qp_state state) const {
    ibv_qp_attr attributes{.qp_state = state};
    return ibv_modify_qp(end_.qp(), &attributes, IBV_QP_STATE);
  }

  ibv_qp_attr query(int mask) const {
    ibv_qp_attr attributes{};
    ibv_qp_init_attr creation{};
    EXPECT_EQ(ibv_query_qp(end_.qp(), &attributes, mask, &creation), 0);
    return attributes;
  }

  // 0 if it succeeds.
  int error_of_registering(void* address, std::size_t length, unsigned access) {
    const Owned<ibv_mr, ibv_dereg_mr> region(ibv_reg_mr(pd_, address, length, access));
    return region ? 0 : errno;
  }

  End end_{target_.port(), {}};
  End other_{target_.port(), {}};
  ibv_pd* pd_ = end_.resources().pd();
};

TEST_F(Objects, APdInUseStays) {
  EXPECT_EQ(ibv_dealloc_pd(pd_), EBUSY);
}

TEST_F(Objects, ACqInUseStays) {
  EXPECT_EQ(ibv_destroy_cq(end_.resources().sends().get()), EBUSY);
}

TEST_F(Objects, ACqOverTheLimitIsRefused) {
  const Owned<ibv_cq, ibv_destroy_cq> cq(
      ibv_create_cq(pd_->context, device_.max_cqe + 1, nullptr, nullptr, 0));
  observe("error", error_name(cq ? 0 : errno));
  EXPECT_EQ(cq, nullptr);
}

TEST_F(Objects, RemoteWriteNeedsLocalWrite) {
  EXPECT_EQ(error_of_registering(end_.buffer().bytes.data(), 1, IBV_ACCESS_REMOTE_WRITE), EINVAL);
}

TEST_F(Objects, RegistrationRespectsPageRights) {
  void* const page = ::mmap(nullptr, 1, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  ASSERT_NE(page, MAP_FAILED);
  EXPECT_EQ(error_of_registering(page, 1, IBV_ACCESS_LOCAL_WRITE), EFAULT);
  EXPECT_EQ(error_of_registering(page, 1, IBV_ACCESS_REMOTE_READ), 0);
  ::mprotect(page, 1, PROT_NONE);
  EXPECT_EQ(error_of_registering(page, 1, IBV_ACCESS_LOCAL_WRITE), EFAULT);
  ::munmap(page, 1);
}

TEST_F(Objects, IllegalTransitionsChangeNothing) {
  EXPECT_EQ(move_to(IBV_QPS_RTS), EINVAL);
  EXPECT_EQ(move_to(IBV_QPS_RTR), EINVAL) << "its attributes are missing";
  EXPECT_EQ(query(IBV_QP_STATE).qp_state, IBV_QPS_INIT);
}

TEST_F(Objects, AQueryGivesWhatWasSet) {
  connect_ends();
  const ibv_qp_attr attributes = query(IBV_QP_STATE | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN |
                                       IBV_QP_SQ_PSN | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT);
  EXPECT_EQ(attributes.qp_state, IBV_QPS_RTS);
  EXPECT_EQ(attributes.path_mtu, target_.mtu());
  EXPECT_EQ(attributes.dest_qp_num, other_.qp()->qp_num);
  EXPECT_EQ(attributes.sq_psn, QpSettings().first_psn);
  EXPECT_EQ(attributes.timeout, QpSettings().ack_timeout);
  EXPECT_EQ(attributes.retry_cnt, QpSettings().retries);
}

TEST_F(Objects, AFullReceiveQueueNamesTheBadRequest) {
  const std::uint32_t depth = query(IBV_QP_CAP).cap.max_recv_wr;
  std::vector<ibv_recv_wr> chain(2 * depth + 2);
  for (std::size_t index = 1; index < chain.size(); ++index) chain[index - 1].next = &chain[index];
  ibv_recv_wr* bad = nullptr;
  const int error = ibv_post_recv(end_.qp(), chain.data(), &bad);
  observe("error", error_name(error));
  ASSERT_NE(error, 0);
  EXPECT_GE(bad - chain.data(), depth);
  EXPECT_LT(bad - chain.data(), chain.size());
}

TEST_F(Objects, TooManySgesAreRefused) {
  connect_ends();
  const std::vector list(device_.max_sge + 1, end_.sge(0, 1));
  const int send = end_.post_send(end_.request(IBV_WR_SEND), list);
  const int receive = end_.post_receive(0, list);
  observe("send", error_name(send));
  observe("receive", error_name(receive));
  EXPECT_NE(send, 0);
  EXPECT_NE(receive, 0);
}

TEST_F(Objects, TheErrorStateFlushesReceivesInOrder) {
  connect_ends();
  for (std::uint64_t id = 0; id < 3; ++id) ASSERT_EQ(end_.post_receive(id, {end_.sge(0, 8)}), 0);
  ASSERT_EQ(move_to(IBV_QPS_ERR), 0);
  for (std::uint64_t id = 0; id < 3; ++id) {
    const ibv_wc completion = next_receive(end_);
    EXPECT_EQ(completion.wr_id, id);
    EXPECT_EQ(completion.status, IBV_WC_WR_FLUSH_ERR);
  }
}

TEST_F(Objects, OnlyASolicitedMessageRaisesASolicitedEvent) {
  connect_ends();
  ibv_cq* const cq = other_.resources().receives().get();
  ASSERT_EQ(ibv_req_notify_cq(cq, 1), 0);
  for (const bool solicited : {false, true}) {
    ASSERT_EQ(other_.post_receive(0, {other_.sge(0, 8)}), 0);
    ibv_send_wr request = end_.request(IBV_WR_SEND);
    if (solicited) request.send_flags |= IBV_SEND_SOLICITED;
    ASSERT_EQ(perform(end_, request, {end_.sge(0, 8)}).status, IBV_WC_SUCCESS);
    pollfd event{cq->channel->fd, POLLIN};
    EXPECT_EQ(::poll(&event, 1, solicited ? deadline().milliseconds_left() : 0), solicited ? 1 : 0);
  }
}

TEST_F(Objects, TwoQpsShareAReceiveQueue) {
  if (device_.max_srq == 0) GTEST_SKIP() << "the device reports max_srq 0";
  connect::QueuePair& owner = other_.resources();
  ibv_srq_init_attr wish{.attr = {.max_wr = 4, .max_sge = 1}};
  ibv_srq* const srq = ibv_create_srq(owner.pd(), &wish);
  ASSERT_NE(srq, nullptr);
  owner.own<Owned<ibv_srq, ibv_destroy_srq>>(srq);
  End sender(target_.port(), {.type = IBV_QPT_UD});
  for (std::uint64_t id = 0; id < 2; ++id) {
    ibv_sge sge = other_.sge(0, 128);
    ibv_recv_wr receive{id, nullptr, &sge, 1};
    ibv_recv_wr* bad = nullptr;
    ASSERT_EQ(ibv_post_srq_recv(srq, &receive, &bad), 0);
  }
  for (std::uint64_t id = 0; id < 2; ++id) {
    connect::Record record = other_.record();
    record.endpoint.qp_number = create_datagram_qp(owner, target_.port(), srq)->qp_num;
    sender.connect_to(record, target_.mtu());
    ASSERT_EQ(perform(sender, sender.request(IBV_WR_SEND), {sender.sge(0, 8)}).status,
              IBV_WC_SUCCESS);
    const ibv_wc completion = next_receive(other_);
    EXPECT_EQ(completion.status, IBV_WC_SUCCESS);
    EXPECT_EQ(completion.wr_id, id);
    EXPECT_EQ(completion.qp_num, record.endpoint.qp_number);
  }
}

TEST_F(Objects, AWindowGivesAccessUntilItIsInvalidated) {
  if ((device_.device_cap_flags &
       (IBV_DEVICE_MEM_WINDOW_TYPE_2A | IBV_DEVICE_MEM_WINDOW_TYPE_2B)) == 0) {
    GTEST_SKIP() << "the device reports no memory windows of type 2";
  }
  connect_ends();
  const connect::Buffer& buffer = end_.buffer();
  ibv_mr* const region = ibv_reg_mr(pd_, buffer.bytes.data(), buffer.bytes.size(),
                                    IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_MW_BIND);
  end_.resources().own<Owned<ibv_mr, ibv_dereg_mr>>(region);
  const Owned<ibv_mw, ibv_dealloc_mw> window(ibv_alloc_mw(pd_, IBV_MW_TYPE_2));
  ASSERT_TRUE(region != nullptr && window != nullptr);
  const std::uint32_t rkey = ibv_inc_rkey(window->rkey);
  ibv_send_wr bind = end_.request(IBV_WR_BIND_MW);
  bind.bind_mw = {window.get(), rkey, {region, buffer.address(), 64, IBV_ACCESS_REMOTE_WRITE}};
  ASSERT_EQ(perform(end_, bind, {}).status, IBV_WC_SUCCESS);

  other_.write(0, pattern(1, 64));
  ibv_send_wr write = other_.request(IBV_WR_RDMA_WRITE);
  write.wr.rdma.rkey = rkey;
  ASSERT_EQ(perform(other_, write, {other_.sge(0, 64)}).status, IBV_WC_SUCCESS);
  EXPECT_TRUE(same(end_.read(0, 64), pattern(1, 64)));

  ibv_send_wr invalidate = end_.request(IBV_WR_LOCAL_INV);
  invalidate.invalidate_rkey = rkey;
  ASSERT_EQ(perform(end_, invalidate, {}).status, IBV_WC_SUCCESS);
  EXPECT_EQ(perform(other_, write, {other_.sge(0, 64)}).status, IBV_WC_REM_ACCESS_ERR);
}

TEST_F(Objects, AnOnDemandRegionIsWrittenTo) {
  if ((target_.device().odp_caps.per_transport_caps.rc_odp_caps & IBV_ODP_SUPPORT_RECV) == 0) {
    GTEST_SKIP() << "the device reports no on-demand paging for RC receives";
  }
  connect_ends();
  const connect::Buffer inbox =
      end_.resources().allocate(10'000, IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_ON_DEMAND);
  ASSERT_EQ(end_.post_receive(0, {inbox.sge()}), 0);
  other_.write(0, pattern(1, 10'000));
  ASSERT_EQ(perform(other_, other_.request(IBV_WR_SEND), {other_.sge(0, 10'000)}).status,
            IBV_WC_SUCCESS);
  ASSERT_EQ(next_receive(end_).status, IBV_WC_SUCCESS);
  EXPECT_TRUE(same({inbox.bytes.begin(), inbox.bytes.end()}, pattern(1, 10'000)));
}

// Regions whose addresses are not the process's own: one over an alias, or one for each page.
TEST_F(Objects, AGuestsScatteredPagesAreRegisteredUnderItsAddresses) {
  using examples::ShuffledMemory;
  constexpr std::uint32_t kSize = 6000;
  constexpr guest::Address kRequest = ShuffledMemory::kStart;
  constexpr guest::Address kSge = kRequest + sizeof(ibv_send_wr);
  constexpr guest::Address kData = kRequest + 3000;
  connect_ends();
  std::uint8_t seed = 0;
  for (const auto backing : {ShuffledMemory::Backing::kShared, ShuffledMemory::Backing::kPrivate}) {
    ShuffledMemory memory(2 * kSize, backing);
    memory.write(kData, pattern(++seed, kSize));
    guest::Domain domain(pd_, memory.table());
    memory.table().store(kSge, ibv_sge{kData, kSize, domain.register_range(kData, kSize, 0).lkey});
    ibv_send_wr write = end_.request(IBV_WR_RDMA_WRITE);
    write.sg_list = examples::guest_pointer<ibv_sge>(kSge);
    write.num_sge = 1;
    memory.table().store(kRequest, write);
    ASSERT_EQ(guest::QueuePair(domain, end_.qp()).post_send(kRequest).cause, "");
    ASSERT_EQ(next_send(end_).status, IBV_WC_SUCCESS);
    EXPECT_TRUE(same(other_.read(0, kSize), pattern(seed, kSize)));
  }
}

}  // namespace
}  // namespace nicasim::regress
