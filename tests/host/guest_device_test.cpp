// A guest's requests on a device, through a queue pair that is its own peer.
#include <gtest/gtest.h>
#include <unistd.h>

#include "host/connect/factory.h"
#include "host/examples/verbs/pattern.h"
#include "host/examples/verbs/requests.h"
#include "host/examples/verbs/shuffled_memory.h"
#include "host/guest/queues.h"
#include "tests/host/failure.h"

namespace nicasim::guest {
namespace {

using examples::guest_pointer;
using examples::send_request;
using examples::ShuffledMemory;
using Backing = ShuffledMemory::Backing;
using Bytes = std::vector<std::uint8_t>;

constexpr connect::Timeout kPatience = std::chrono::minutes(1);
constexpr std::uint32_t kDepth = 10'000;
constexpr std::uint32_t kSges = 4;
const std::uint32_t kPage = ::sysconf(_SC_PAGESIZE);

// A region of data, and after it the guest's requests.
constexpr Address kSource = ShuffledMemory::kStart;
const Address kTarget = kSource + 8 * kPage;
const Address kHeap = kTarget + 8 * kPage;
constexpr std::size_t kHeapSize = 4 << 20;

class Guest : public testing::TestWithParam<Backing> {
 protected:
  Guest() { memory_.write(kSource, source_); }

  template <typename T>
  Address put(const T& value) {
    memory_.table().store(free_, value);
    return std::exchange(free_, free_ + sizeof value);
  }

  ibv_sge sge(Address address, std::uint32_t length) const { return {address, length, keys_.lkey}; }

  template <typename Request>
  Request with(Request request, const std::vector<ibv_sge>& list) {
    request.sg_list = guest_pointer<ibv_sge>(free_);
    request.num_sge = static_cast<int>(list.size());
    for (const ibv_sge& entry : list) put(entry);
    return request;
  }

  // Stores the requests linked, with ids from 0, and gives their addresses.
  template <typename Request>
  std::vector<Address> chain(std::vector<Request> requests) {
    std::vector<Address> addresses;
    for (Request& request : requests) {
      request.wr_id = addresses.size();
      if (&request != &requests.back()) {
        request.next = guest_pointer<Request>(free_ + sizeof request);
      }
      addresses.push_back(put(request));
    }
    return addresses;
  }

  // Every post goes through here, which checks that the guest's structures stay as they were.
  template <typename Queue>
  PostResult post(const Queue& queue, PostResult (Queue::*call)(Address) const, Address first) {
    const Bytes before = memory_.read(kHeap, free_ - kHeap);
    PostResult result = (queue.*call)(first);
    EXPECT_TRUE(memory_.read(kHeap, free_ - kHeap) == before);
    return result;
  }

  PostResult send(Address first) { return post(queues_, &QueuePair::post_send, first); }
  PostResult receive(Address first) { return post(queues_, &QueuePair::post_recv, first); }

  ibv_send_wr write_to_host(const std::vector<ibv_sge>& list, std::uint64_t offset = 0) {
    return with(send_request(IBV_WR_RDMA_WRITE, {host_.address() + offset, 0, host_.rkey}), list);
  }

  // Exactly requests 0 to count - 1 complete: a marker posted behind them comes next.
  void expect_completions(std::uint64_t count) {
    for (std::uint64_t id = 0; id < count; ++id) ASSERT_EQ(qp_->sends().wait(kPatience).wr_id, id);
    ibv_send_wr marker = write_to_host({});
    marker.wr_id = ~0ULL;
    ASSERT_EQ(send(put(marker)).error, 0);
    ASSERT_EQ(qp_->sends().wait(kPatience).wr_id, marker.wr_id);
  }

  void perform(const ibv_send_wr& request) {
    ASSERT_EQ(send(put(request)).cause, "");
    expect_completions(1);
  }

  // The request is the third of five.
  void expect_refusal(const ibv_send_wr& request, int error, const std::string& text) {
    const ibv_send_wr good = write_to_host({sge(kSource, 8)});
    const auto addresses = chain<ibv_send_wr>({good, good, request, good, good});
    const PostResult result = send(addresses[0]);
    EXPECT_EQ(result.error, error) << result.cause;
    EXPECT_EQ(result.bad_wr, addresses[2]);
    EXPECT_NE(result.cause.find(text), text.npos) << result.cause;
    expect_completions(2);
  }

  std::uint32_t receive_depth() const {
    ibv_qp_attr attributes{};
    ibv_qp_init_attr creation{};
    EXPECT_EQ(ibv_query_qp(qp_->get(), &attributes, IBV_QP_CAP, &creation), 0);
    return creation.cap.max_recv_wr;
  }

  Bytes source(std::size_t offset, std::size_t size) const {
    return {&source_[offset], &source_[offset] + size};
  }
  Bytes host(std::size_t offset, std::size_t size) const {
    return {&host_.bytes[offset], &host_.bytes[offset] + size};
  }

  ShuffledMemory memory_{kHeap - kSource + kHeapSize, GetParam()};
  Bytes source_ = examples::pattern(examples::Pattern::kSend, kTarget - kSource);
  Address free_ = kHeap;
  std::unique_ptr<connect::QueuePair> qp_ =
      connect::Factory({.capacity = {kDepth, kDepth, kSges, kSges, 64}}).loopback();
  connect::Buffer host_ = qp_->allocate(8 * kPage);
  Domain& domain_ = qp_->own<Domain>(qp_->pd(), memory_.table());
  RegionKeys keys_ = domain_.register_range(kSource, kHeap - kSource, IBV_ACCESS_LOCAL_WRITE);
  QueuePair queues_{domain_, qp_->get()};
};

TEST_P(Guest, AnSgeCrossesPagesThatAreNotAdjacent) {
  const std::uint32_t size = kPage + 200;
  ASSERT_EQ(receive(put(with(ibv_recv_wr{}, {sge(kTarget + kPage - 7, size)}))).cause, "");
  perform(with(send_request(IBV_WR_SEND), {sge(kSource + kPage - 100, size)}));
  EXPECT_EQ(qp_->receives().wait(kPatience).byte_len, size);

  Bytes expected(8 * kPage);
  std::copy_n(&source_[kPage - 100], size, &expected[kPage - 7]);
  EXPECT_TRUE(memory_.read(kTarget, expected.size()) == expected);
}

TEST_P(Guest, TwoRequestsShareAnSgeArray) {
  const ibv_send_wr first = write_to_host({sge(kSource + kPage - 5, 10), sge(kSource, 3)});
  ibv_send_wr second = first;
  second.wr.rdma.remote_addr += 100;
  ASSERT_EQ(send(chain<ibv_send_wr>({first, second})[0]).cause, "");
  expect_completions(2);
  for (const std::size_t offset : {0, 100}) {
    EXPECT_EQ(host(offset, 10), source(kPage - 5, 10));
    EXPECT_EQ(host(offset + 10, 3), source(0, 3));
  }
}

TEST_P(Guest, ChainsOfTenThousandRequests) {
  std::vector<ibv_recv_wr> receives;
  std::vector<ibv_send_wr> sends;
  for (std::uint32_t index = 0; index < kDepth; ++index) {
    receives.push_back(with(ibv_recv_wr{}, {sge(kTarget + 3 * index, 3)}));
    sends.push_back(with(send_request(IBV_WR_SEND), {sge(kSource + 3 * index, 3)}));
  }
  ASSERT_EQ(receive(chain(receives)[0]).cause, "");
  ASSERT_EQ(send(chain(sends)[0]).cause, "");
  expect_completions(kDepth);
  for (std::uint64_t id = 0; id < kDepth; ++id)
    ASSERT_EQ(qp_->receives().wait(kPatience).wr_id, id);
  EXPECT_TRUE(memory_.read(kTarget, 3 * kDepth) == source(0, 3 * kDepth));
}

TEST_P(Guest, ZeroSgesNeedNoListAndKeepTheImmediate) {
  ASSERT_EQ(receive(put(ibv_recv_wr{.wr_id = 77})).cause, "");
  ibv_send_wr request = send_request(IBV_WR_SEND_WITH_IMM);
  request.imm_data = 0x12345678;
  perform(request);
  const ibv_wc received = qp_->receives().wait(kPatience);
  EXPECT_EQ(received.wr_id, 77U);
  EXPECT_EQ(received.byte_len, 0U);
  EXPECT_EQ(received.imm_data, 0x12345678U);
}

TEST_P(Guest, ARequestAndItsListMayStraddleReadOnlyPages) {
  free_ = kHeap + kPage - 8;
  const ibv_send_wr request = write_to_host({sge(kSource, 16)});
  free_ = kHeap + 2 * kPage - 40;
  const Address first = put(request);
  for (Address page = kHeap; page < free_; page += kPage) {
    memory_.table().map(page, memory_.table().runs(page, kPage, Rights::kRead)[0], Rights::kRead);
  }
  free_ = kHeap + 3 * kPage;
  for (int round = 0; round < 2; ++round) {
    ASSERT_EQ(send(first).cause, "");
    expect_completions(1);
  }
  EXPECT_EQ(host(0, 16), source(0, 16));
}

TEST_P(Guest, TheThirdOfFiveIsRefusedInTranslation) {
  expect_refusal(write_to_host({sge(kHeap - 4, 8)}), EFAULT, "not within the region");
  expect_refusal(write_to_host({sge(kSource - 4, 8)}), EFAULT, "not within the region");
  expect_refusal(write_to_host(std::vector(100, sge(kSource, 1))), EINVAL, "num_sge is 100");
  expect_refusal({.num_sge = -1}, EINVAL, "num_sge is -1");
  expect_refusal({.sg_list = guest_pointer<ibv_sge>(16), .num_sge = 1}, EFAULT, "0x10 is not");
  expect_refusal({.opcode = IBV_WR_TSO}, EOPNOTSUPP, "opcode 10");
  expect_refusal({.opcode = IBV_WR_RDMA_READ, .send_flags = IBV_SEND_INLINE}, EINVAL, "inline");
  expect_refusal({.opcode = IBV_WR_BIND_MW}, EINVAL, "no memory window 0x0");
}

TEST_P(Guest, TheHostsOwnRegionsAreOutOfReach) {
  expect_refusal(write_to_host({host_.sge()}), EINVAL, "no lkey");
  ibv_send_wr request = write_to_host({{host_.address(), 8, 0}});
  request.send_flags |= IBV_SEND_INLINE;
  expect_refusal(request, EFAULT, "is not mapped");
  request = send_request(IBV_WR_LOCAL_INV);
  request.invalidate_rkey = host_.rkey;
  expect_refusal(request, EINVAL, "no memory window with rkey");
}

TEST_P(Guest, TheThirdOfFiveIsRefusedByTheDevice) {
  ASSERT_EQ(receive(chain(std::vector<ibv_recv_wr>(receive_depth() - 2))[0]).cause, "");
  // The fifth cannot even be translated, but the third fails first, for want of room.
  const auto addresses = chain<ibv_recv_wr>({{}, {}, {}, {}, {.num_sge = -1}});
  const PostResult result = receive(addresses[0]);
  EXPECT_EQ(result.error, ENOMEM);
  EXPECT_EQ(result.bad_wr, addresses[2]);
  EXPECT_TRUE(result.cause.starts_with("the device refused")) << result.cause;
}

TEST_P(Guest, ALinkToNowhereIsTheBadRequest) {
  ibv_send_wr request = write_to_host({});
  request.next = guest_pointer<ibv_send_wr>(0x1000);
  const PostResult result = send(put(request));
  EXPECT_EQ(result.error, EFAULT);
  EXPECT_EQ(result.bad_wr, 0x1000U);
  expect_completions(1);
}

TEST_P(Guest, ACircularChainPostsNothing) {
  std::vector requests(3, write_to_host({}));
  requests.back().next = guest_pointer<ibv_send_wr>(free_ + sizeof(ibv_send_wr));
  const Address first = chain(requests)[0];
  const PostResult result = send(first);
  EXPECT_EQ(result.error, ELOOP);
  EXPECT_EQ(result.bad_wr, first);
  expect_completions(0);
}

TEST_P(Guest, AChainLongerThanTheQueueFillsIt) {
  const auto addresses = chain(std::vector<ibv_recv_wr>(receive_depth() + 2));
  PostResult result = receive(addresses[0]);
  EXPECT_EQ(result.error, ENOMEM);
  EXPECT_EQ(result.bad_wr, addresses[receive_depth()]);
  result = receive(addresses.back());
  EXPECT_EQ(result.error, ENOMEM);
  EXPECT_EQ(result.bad_wr, addresses.back());
}

TEST_P(Guest, InlineDataNeedsNoRegionAndIsCopiedAtOnce) {
  ibv_send_wr request =
      with(send_request(IBV_WR_SEND), {{kSource + kPage - 10, 30, 0}, {kSource, 34, 0}});
  request.send_flags |= IBV_SEND_INLINE;
  // No receive is posted yet, so the message cannot be delivered before the source changes.
  ASSERT_EQ(send(put(request)).cause, "");
  memory_.write(kSource, Bytes(2 * kPage));
  examples::post_receive(*qp_, host_);
  expect_completions(1);
  EXPECT_EQ(host(0, 30), source(kPage - 10, 30));
  EXPECT_EQ(host(30, 34), source(0, 34));
  expect_refusal(with(request, {{kSource, 8, 0}, {kSource, UINT32_MAX, 0}}), EINVAL, "inline data");
}

TEST_P(Guest, AnAtomicLandsInTheGuest) {
  host_.bytes[0] = 40;
  ibv_send_wr add = with(send_request(IBV_WR_ATOMIC_FETCH_AND_ADD), {sge(kTarget + kPage - 8, 8)});
  add.wr.atomic = {.remote_addr = host_.address(), .compare_add = 2, .rkey = host_.rkey};
  perform(add);
  EXPECT_EQ(memory_.table().load<std::uint64_t>(kTarget + kPage - 8), 40U);
  EXPECT_EQ(host_.bytes[0], 42);
}

TEST_P(Guest, RegistrationChecksThePageTable) {
  const auto refuses = [&](int error, const std::string& text, Address address,
                           std::uint64_t length, unsigned access) {
    return fails(error, text, [&] { domain_.register_range(address, length, access); });
  };
  PageTable& table = memory_.table();
  table.map(kTarget, table.runs(kTarget, kPage, Rights::kRead)[0], Rights::kRead);
  EXPECT_TRUE(refuses(EFAULT, "read-only", kTarget - 1, 2, IBV_ACCESS_LOCAL_WRITE));
  EXPECT_NO_THROW(domain_.register_range(kTarget - 1, 2, 0));
  EXPECT_TRUE(refuses(EFAULT, "not mapped", kSource - 1, 2, 0));
  EXPECT_TRUE(refuses(EINVAL, "empty", kSource, 0, 0));
  EXPECT_TRUE(refuses(EOPNOTSUPP, "access flags", kSource, 1, IBV_ACCESS_ZERO_BASED));
  domain_.deregister(keys_.handle);
  EXPECT_TRUE(fails(EINVAL, "no region", [&] { domain_.deregister(keys_.handle); }));
  EXPECT_EQ(send(put(write_to_host({sge(kSource, 8)}))).error, EINVAL);
}

TEST_P(Guest, DatagramsGoByHandleIntoASharedReceiveQueue) {
  constexpr std::uint32_t kQkey = 0x11111111;
  constexpr std::uint32_t kGrh = 40;
  ibv_srq_init_attr srq_wish{.attr = {.max_wr = 4, .max_sge = kSges}};
  const connect::Owned<ibv_srq, ibv_destroy_srq> srq(ibv_create_srq(qp_->pd(), &srq_wish));
  ibv_qp_init_attr wish{.send_cq = qp_->sends().get(),
                        .recv_cq = qp_->receives().get(),
                        .srq = srq.get(),
                        .cap = {.max_send_wr = 4, .max_send_sge = kSges},
                        .qp_type = IBV_QPT_UD};
  const connect::Owned<ibv_qp, ibv_destroy_qp> ud(ibv_create_qp(qp_->pd(), &wish));
  ASSERT_TRUE(srq && ud);
  ibv_qp_attr state{};
  ASSERT_EQ(ibv_query_qp(qp_->get(), &state, IBV_QP_AV | IBV_QP_PORT, &wish), 0);
  for (const auto& [next, mask] : std::vector<std::pair<ibv_qp_state, int>>{
           {IBV_QPS_INIT, IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_QKEY},
           {IBV_QPS_RTR, 0},
           {IBV_QPS_RTS, IBV_QP_SQ_PSN}}) {
    ibv_qp_attr step{.qp_state = next, .qkey = kQkey, .port_num = state.port_num};
    ASSERT_EQ(ibv_modify_qp(ud.get(), &step, IBV_QP_STATE | mask), 0);
  }
  const QueuePair datagrams(domain_, ud.get());
  const Handle self = domain_.create_address(state.ah_attr);

  const Address inbox = put(with(ibv_recv_wr{}, {sge(kTarget + kPage - 60, kGrh + 100)}));
  EXPECT_EQ(post(datagrams, &QueuePair::post_recv, inbox).error, EINVAL);
  ASSERT_EQ(
      post(SharedReceiveQueue(domain_, srq.get()), &SharedReceiveQueue::post_recv, inbox).cause,
      "");
  ibv_send_wr request = with(send_request(IBV_WR_SEND), {sge(kSource + kPage - 50, 100)});
  request.wr.ud = {guest_pointer<ibv_ah>(self), ud->qp_num, kQkey};
  const Address outbox = put(request);
  ASSERT_EQ(post(datagrams, &QueuePair::post_send, outbox).cause, "");
  qp_->receives().wait(kPatience);
  qp_->sends().wait(kPatience);
  EXPECT_EQ(memory_.read(kTarget + kPage - 60 + kGrh, 100), source(kPage - 50, 100));

  domain_.destroy_address(self);
  EXPECT_EQ(post(datagrams, &QueuePair::post_send, outbox).bad_wr, outbox);
}

INSTANTIATE_TEST_SUITE_P(Memory, Guest, testing::Values(Backing::kShared, Backing::kPrivate));

class SharedGuest : public Guest {
 protected:
  void write_from_host(Address address, std::uint32_t rkey) {
    std::copy(source_.begin(), source_.end(), host_.bytes.begin());
    examples::post_send(*qp_, send_request(IBV_WR_RDMA_WRITE, {address, 0, rkey}),
                        {host_.bytes.first(5 * kPage), host_.lkey});
    qp_->sends().wait(kPatience);
    EXPECT_TRUE(memory_.read(address, 5 * kPage) == source(0, 5 * kPage));
  }
};

TEST_P(SharedGuest, OneSgeCoversAnyNumberOfPages) {
  perform(write_to_host({sge(kSource, 8 * kPage)}));
  EXPECT_TRUE(host(0, 8 * kPage) == source_);
}

TEST_P(SharedGuest, APeerUsesGuestAddresses) {
  const RegionKeys open = domain_.register_range(kTarget + 9, 6 * kPage, connect::kFullAccess);
  write_from_host(kTarget + 100, open.rkey);
}

TEST_P(SharedGuest, AWindowIsBoundByHandlesAndInvalidated) {
  const RegionKeys region =
      domain_.register_range(kTarget, 8 * kPage, IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_MW_BIND);
  const WindowKeys window = domain_.allocate_window();
  const std::uint32_t rkey = ibv_inc_rkey(window.rkey);
  ibv_send_wr bind = send_request(IBV_WR_BIND_MW);
  bind.bind_mw = {
      guest_pointer<ibv_mw>(window.handle),
      rkey,
      {guest_pointer<ibv_mr>(region.handle), kTarget + 5, 5 * kPage, IBV_ACCESS_REMOTE_WRITE}};
  perform(bind);
  write_from_host(kTarget + 5, rkey);
  EXPECT_THROW(domain_.deregister(region.handle), std::system_error);

  ibv_send_wr invalidate = send_request(IBV_WR_LOCAL_INV);
  invalidate.invalidate_rkey = rkey;
  perform(invalidate);
  EXPECT_NO_THROW(domain_.deregister(region.handle));
  EXPECT_NO_THROW(domain_.deallocate_window(window.handle));
}

INSTANTIATE_TEST_SUITE_P(Memory, SharedGuest, testing::Values(Backing::kShared));

class PrivateGuest : public Guest {};

TEST_P(PrivateGuest, SplittingStopsAtTheSgeLimit) {
  perform(write_to_host({sge(kSource, kSges * kPage)}));
  EXPECT_TRUE(host(0, kSges * kPage) == source(0, kSges * kPage));
  expect_refusal(write_to_host({sge(kSource + 1, kSges * kPage)}), EINVAL, "has 5 SGEs");
}

TEST_P(PrivateGuest, AnAtomicIsNotSplit) {
  expect_refusal(with(send_request(IBV_WR_ATOMIC_CMP_AND_SWP), {sge(kTarget + kPage - 4, 8)}),
                 EINVAL, "one piece");
}

TEST_P(PrivateGuest, RemoteAccessNeedsAdjacentPages) {
  EXPECT_NO_THROW(domain_.register_range(kTarget, kPage, connect::kFullAccess));
  EXPECT_TRUE(fails(EOPNOTSUPP, "shared memory",
                    [&] { domain_.register_range(kTarget, kPage + 1, connect::kFullAccess); }));
}

INSTANTIATE_TEST_SUITE_P(Memory, PrivateGuest, testing::Values(Backing::kPrivate));

}  // namespace
}  // namespace nicasim::guest
