// Device memory, null regions, parent domains, and what a CQ can do besides being polled.

#include <poll.h>

#include <array>
#include <chrono>

#include "tests/driver/verbs/pair.h"

namespace nicasim::verbs::test {
namespace {

using Features = Pair;

TEST_F(Features, DeviceMemoryIsReachedByCopyingAndFromTheNetwork) {
  ibv_alloc_dm_attr wish{.length = 64};
  const auto memory = own(ibv_alloc_dm(far.context.get(), &wish), ibv_free_dm);
  std::vector<std::uint8_t> bytes(16, 7);
  EXPECT_EQ(ibv_memcpy_to_dm(memory.get(), 52, bytes.data(), 16), EFAULT);
  EXPECT_EQ(ibv_memcpy_to_dm(memory.get(), 2, bytes.data(), 16), EINVAL);
  ASSERT_EQ(ibv_memcpy_to_dm(memory.get(), 32, bytes.data(), 16), 0);
  EXPECT_EQ(ibv_reg_dm_mr(far.pd.get(), memory.get(), 32, 32, kAllAccess), nullptr);
  const auto region =
      own(ibv_reg_dm_mr(far.pd.get(), memory.get(), 32, 32, kAllAccess | IBV_ACCESS_ZERO_BASED),
          ibv_dereg_mr);
  EXPECT_EQ(ibv_free_dm(memory.get()), EBUSY);

  connect();
  ibv_send_wr write = request(IBV_WR_RDMA_WRITE);
  write.wr.rdma = {12, region->rkey};
  ASSERT_EQ(perform(write, {near.range(1, 2)}), kOk);
  ASSERT_EQ(ibv_memcpy_from_dm(bytes.data(), memory.get(), 32, 16), 0);
  EXPECT_THAT(bytes, testing::ElementsAre(7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 1, 2, 7, 7));
}

TEST_F(Features, ANullRegionGivesZerosAndKeepsNothing) {
  connect();
  const auto null = own(ibv_alloc_null_mr(near.pd.get()), ibv_dereg_mr);
  const std::vector<ibv_sge> anywhere{{near.address(), 8, null->lkey}};
  const std::vector<std::uint8_t> before = near.memory;
  EXPECT_EQ(perform(request(IBV_WR_RDMA_READ), anywhere), kOk);
  EXPECT_TRUE(near.memory == before);
  EXPECT_EQ(perform(request(IBV_WR_RDMA_WRITE), anywhere), kOk);
  EXPECT_EQ(far.bytes(0, 8), std::vector<std::uint8_t>(8));
}

TEST_F(Features, AParentDomainStandsForItsPdAndKeepsItsParts) {
  ibv_td_init_attr none{};
  const auto thread = own(ibv_alloc_td(near.context.get(), &none), ibv_dealloc_td);
  const Owned<ibv_pd> plain = near.pd;
  ibv_parent_domain_init_attr parts{plain.get(), thread.get()};
  near.pd = own(ibv_alloc_parent_domain(near.context.get(), &parts), ibv_dealloc_pd);
  connect();
  expect_transfers(request(IBV_WR_SEND), true);
  EXPECT_EQ(ibv_dealloc_td(thread.get()), EBUSY);
  EXPECT_EQ(ibv_dealloc_pd(near.pd.get()), EBUSY);
  near.qp.reset();
  near.pd = plain;
}

TEST_F(Features, AModeratedCqRaisesItsEventAfterACountOrAPeriod) {
  constexpr std::uint16_t kPeriod = 4000;
  const auto microseconds = [&] {
    ibv_values_ex values{IBV_VALUES_MASK_RAW_CLOCK};
    ibv_query_rt_values_ex(near.context.get(), &values);
    return values.raw_clock.tv_sec * 1'000'000 + values.raw_clock.tv_nsec / 1000;
  };
  const auto wait_for_event_after = [&](int count) {
    const auto start = microseconds();
    ibv_req_notify_cq(near.cq.get(), 0);
    std::vector list(count, request(IBV_WR_RDMA_WRITE));
    for (int i = 1; i < count; ++i) list[i - 1].next = &list[i];
    near.post(list[0]);
    ibv_cq* cq = nullptr;
    void* context = nullptr;
    EXPECT_EQ(ibv_get_cq_event(near.channel.get(), &cq, &context), 0);
    ibv_ack_cq_events(cq, 1);
    std::array<ibv_wc, 3> completions{};
    EXPECT_EQ(ibv_poll_cq(cq, completions.size(), completions.data()), count);
    return microseconds() - start;
  };
  connect();
  ibv_modify_cq_attr moderation{IBV_CQ_ATTR_MODERATE, {3, kPeriod}};
  ASSERT_EQ(ibv_modify_cq(near.cq.get(), &moderation), 0);
  wait_for_event_after(3);
  EXPECT_GE(wait_for_event_after(2), kPeriod);
}

TEST_F(Features, CompletionsCarryTheTimeOfDayIfAsked) {
  const auto now = [] {
    return std::chrono::system_clock::now().time_since_epoch() / std::chrono::nanoseconds(1);
  };
  ibv_cq_init_attr_ex attributes{.cqe = 4,
                                 .wc_flags = IBV_WC_EX_WITH_COMPLETION_TIMESTAMP_WALLCLOCK};
  ibv_cq_ex* cq = ibv_create_cq_ex(near.context.get(), &attributes);
  near.cq = own(ibv_cq_ex_to_cq(cq), ibv_destroy_cq);
  connect();
  const std::uint64_t before = now();
  near.post(request(IBV_WR_RDMA_WRITE));
  for (ibv_poll_cq_attr none{}; ibv_start_poll(cq, &none) == ENOENT;) continue;
  EXPECT_GE(ibv_wc_read_completion_wallclock_ns(cq), before);
  EXPECT_LE(ibv_wc_read_completion_wallclock_ns(cq), now());
  EXPECT_EQ(ibv_wc_read_qp_num(cq), UINT32_MAX) << "it was not asked for";
  ibv_end_poll(cq);
}

}  // namespace
}  // namespace nicasim::verbs::test
