// The driver as programs see it. tests/system/test_verbs.py runs this on a simulated host.

#include <dlfcn.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <cstdio>
#include <cstring>
#include <functional>
#include <future>
#include <thread>

#include "tests/driver/verbs/pair.h"

extern "C" int ibv_read_sysfs_file(const char* directory, const char* file, char* text,
                                   std::size_t size);

namespace nicasim::verbs::test {
namespace {

using Operations = Pair;

TEST_F(Operations, SendAndWrite) {
  for (const ibv_qp_type type : {IBV_QPT_RC, IBV_QPT_UC}) {
    connect(type);
    for (const ibv_wr_opcode opcode :
         {IBV_WR_SEND, IBV_WR_SEND_WITH_IMM, IBV_WR_RDMA_WRITE, IBV_WR_RDMA_WRITE_WITH_IMM}) {
      expect_transfers(request(opcode), opcode != IBV_WR_RDMA_WRITE);
    }
  }
}

TEST_F(Operations, Read) {
  connect();
  for (const std::uint32_t length : {61, 2050}) {
    EXPECT_EQ(perform(request(IBV_WR_RDMA_READ), {near.range(1, length)}), kOk);
    EXPECT_EQ(near.bytes(1, length), far.bytes(0, length));
  }
}

TEST_F(Operations, Atomics) {
  connect(IBV_QPT_RC, {.comp_mask = IBV_QP_INIT_ATTR_SEND_OPS_FLAGS,
                       .send_ops_flags = IBV_QP_EX_WITH_ATOMIC_WRITE});
  ibv_qp_ex* qp = ibv_qp_to_qp_ex(near.qp.get());
  const std::uint64_t initial = 40;
  ibv_wr_start(qp);
  qp->wr_flags = 0;
  ibv_wr_atomic_write(qp, far.mr->rkey, far.address(), &initial);
  ASSERT_EQ(ibv_wr_complete(qp), 0);

  const auto original = [&](ibv_wr_opcode opcode, std::uint64_t compare_add, std::uint64_t swap) {
    ibv_send_wr work = request(opcode);
    work.wr.atomic = {far.address(), compare_add, swap, far.mr->rkey};
    EXPECT_EQ(perform(work, {near.range(0, 8)}), kOk);
    std::uint64_t word = 0;
    std::memcpy(&word, near.memory.data(), sizeof word);
    return word;
  };
  EXPECT_EQ(original(IBV_WR_ATOMIC_FETCH_AND_ADD, 2, 0), 40);
  EXPECT_EQ(original(IBV_WR_ATOMIC_CMP_AND_SWP, 41, 5), 42);
  EXPECT_EQ(original(IBV_WR_ATOMIC_CMP_AND_SWP, 42, 7), 42);
  EXPECT_EQ(original(IBV_WR_ATOMIC_FETCH_AND_ADD, 0, 0), 7);
}

TEST_F(Operations, SendWithInvalidate) {
  connect();
  const auto window = own(ibv_alloc_mw(far.pd.get(), IBV_MW_TYPE_2), ibv_dealloc_mw);
  ibv_send_wr send = request(IBV_WR_SEND_WITH_INV);
  send.invalidate_rkey = window->rkey;
  for (const std::uint32_t length : {61, 2050}) {
    send.invalidate_rkey = ibv_inc_rkey(send.invalidate_rkey);
    ibv_send_wr bind = request(IBV_WR_BIND_MW);
    bind.bind_mw = {window.get(),
                    send.invalidate_rkey,
                    {far.mr.get(), far.address(), 8, IBV_ACCESS_REMOTE_WRITE}};
    far.post(bind);
    ASSERT_EQ(far.await_completion().status, kOk);
    far.post_receive({far.range(0, length)});
    EXPECT_EQ(perform(send, {near.range(0, length)}), kOk);
    EXPECT_EQ(far.await_completion().invalidated_rkey, send.invalidate_rkey);
  }
  ibv_send_wr write = request(IBV_WR_RDMA_WRITE);
  write.wr.rdma.rkey = send.invalidate_rkey;
  EXPECT_EQ(perform(write, {near.range(0, 8)}), IBV_WC_REM_ACCESS_ERR);
}

TEST_F(Operations, DatagramsAndAReplyToTheirSender) {
  connect(IBV_QPT_UD);
  ibv_ah_attr attributes = near.address_of(far);
  const auto there = own(ibv_create_ah(near.pd.get(), &attributes), ibv_destroy_ah);
  ibv_send_wr send = request(IBV_WR_SEND_WITH_IMM);
  send.wr.ud = {there.get(), far.qp->qp_num, kQkey};
  far.post_receive({far.range(0, 101)});
  ASSERT_EQ(perform(send, {near.range(0, 61)}), kOk);
  ibv_wc received = far.await_completion();
  EXPECT_EQ(far.bytes(40, 61), near.bytes(0, 61));

  auto* grh = reinterpret_cast<ibv_grh*>(far.memory.data());
  const auto back = own(ibv_create_ah_from_wc(far.pd.get(), &received, grh, 1), ibv_destroy_ah);
  send.opcode = IBV_WR_SEND;
  send.wr.ud = {back.get(), received.src_qp, kQkey};
  near.post_receive({near.range(0, 40)});
  far.post(send);
  EXPECT_EQ(near.await_completion().src_qp, far.qp->qp_num);
}

TEST_F(Operations, XrcToAnotherContextsQueue) {
  const std::unique_ptr<FILE, int (*)(FILE*)> file(std::tmpfile(), std::fclose);
  Endpoint creator(Side::kFar);
  open_xrc_queue(creator, fileno(file.get()));
  open_xrc_queue(far, fileno(file.get()));
  creator.create_qp(IBV_QPT_XRC_RECV);
  ibv_qp_open_attr shared{IBV_QP_OPEN_ATTR_NUM | IBV_QP_OPEN_ATTR_XRCD | IBV_QP_OPEN_ATTR_TYPE,
                          creator.qp->qp_num, far.xrcd.get(), nullptr, IBV_QPT_XRC_RECV};
  far.qp = own(ibv_open_qp(far.context.get(), &shared), ibv_destroy_qp);
  near.create_qp(IBV_QPT_XRC_SEND);
  near.connect(creator);
  creator.connect(near);
  creator.qp.reset();

  ibv_send_wr send = request(IBV_WR_SEND);
  ASSERT_EQ(ibv_get_srq_num(far.srq.get(), &send.qp_type.xrc.remote_srqn), 0);
  expect_transfers(send, true);
}

using Posting = Pair;

TEST_F(Posting, InlineDataIsCopiedAtOnceAndNeedsNoKey) {
  connect();
  std::string text = "inline";
  const ibv_sge part{reinterpret_cast<std::uintptr_t>(text.data()), 3, 0};
  near.post(request(IBV_WR_RDMA_WRITE, IBV_SEND_SIGNALED | IBV_SEND_INLINE), {part, part});
  text[0] = 'X';
  EXPECT_EQ(near.await_completion().status, kOk);
  EXPECT_EQ(std::string(far.memory.begin(), far.memory.begin() + 6), "inlinl");
  EXPECT_EQ(near.post(request(IBV_WR_SEND, IBV_SEND_INLINE), {near.range(0, 513)}), EINVAL);
}

TEST_F(Posting, AListStopsAtItsFirstBadRequest) {
  connect();
  std::vector<ibv_send_wr> list(3, request(IBV_WR_RDMA_WRITE));
  list[0].next = &list[1];
  list[1].next = &list[2];
  list[1].num_sge = 33;
  list[0].wr_id = 1;
  list[2].wr_id = 3;
  ibv_send_wr* rejected = nullptr;
  EXPECT_EQ(ibv_post_send(near.qp.get(), list.data(), &rejected), EINVAL);
  EXPECT_EQ(rejected, &list[1]);
  near.post(list[2]);
  EXPECT_EQ(near.await_completion().wr_id, 1);
  EXPECT_EQ(near.await_completion().wr_id, 3);
}

TEST_F(Posting, UnsignalledRequestsHoldTheirSlots) {
  connect();
  for (int i = 0; i < 63; ++i) ASSERT_EQ(near.post(request(IBV_WR_RDMA_WRITE, 0)), 0);
  ASSERT_EQ(perform(request(IBV_WR_RDMA_WRITE)), kOk);
  for (int i = 0; i < 64; ++i) {
    far.post_receive();
    ASSERT_EQ(near.post(request(IBV_WR_SEND, 0)), 0);
    far.await_completion();
  }
  EXPECT_EQ(near.post(request(IBV_WR_SEND)), ENOMEM);
}

TEST_F(Posting, AnAbortedOrFailedBatchPostsNothing) {
  connect(IBV_QPT_RC, {.comp_mask = IBV_QP_INIT_ATTR_SEND_OPS_FLAGS,
                       .send_ops_flags = IBV_QP_EX_WITH_RDMA_WRITE});
  ibv_qp_ex* qp = ibv_qp_to_qp_ex(near.qp.get());
  const auto build = [&](std::uint64_t id, int count) {
    ibv_wr_start(qp);
    qp->wr_id = id;
    qp->wr_flags = IBV_SEND_SIGNALED;
    while (count-- > 0) ibv_wr_rdma_write(qp, 0, 0);
  };
  build(1, 1);
  ibv_wr_abort(qp);
  build(2, 65);
  EXPECT_EQ(ibv_wr_complete(qp), ENOMEM);
  build(3, 1);
  EXPECT_EQ(ibv_wr_complete(qp), 0);
  EXPECT_EQ(near.await_completion().wr_id, 3);
}

using Memory = Pair;

TEST_F(Memory, RegistrationNeedsTheMappingAndItsRights) {
  constexpr std::size_t kPage = 1 << 16;
  auto* pages = static_cast<char*>(
      ::mmap(nullptr, 3 * kPage, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  ::mprotect(pages + kPage, kPage, PROT_READ);
  ::munmap(pages + 2 * kPage, kPage);
  const auto error = [&](std::size_t length, int access) {
    ibv_mr* mr = ibv_reg_mr(near.pd.get(), pages, length, access);
    return mr == nullptr ? errno : ibv_dereg_mr(mr);
  };
  EXPECT_EQ(error(kPage, IBV_ACCESS_LOCAL_WRITE), 0);
  EXPECT_EQ(error(kPage + 1, IBV_ACCESS_LOCAL_WRITE), EFAULT);
  EXPECT_EQ(error(2 * kPage, 0), 0);
  EXPECT_EQ(error(2 * kPage + 1, 0), EFAULT);
  EXPECT_EQ(error(2 * kPage + 1, IBV_ACCESS_ON_DEMAND), 0);
  EXPECT_EQ(error(kPage, IBV_ACCESS_REMOTE_WRITE), EINVAL);

  connect();
  const auto mr = own(ibv_reg_mr(near.pd.get(), pages, kPage, 0), ibv_dereg_mr);
  ::munmap(pages, 2 * kPage);
  EXPECT_EQ(
      perform(request(IBV_WR_RDMA_WRITE), {{reinterpret_cast<std::uintptr_t>(pages), 8, mr->lkey}}),
      IBV_WC_LOC_PROT_ERR);
}

TEST_F(Memory, AnIovaRenamesTheRange) {
  connect();
  const std::uint64_t iova = 0x50000 + far.address(100) % ::getpagesize();
  EXPECT_EQ(ibv_reg_mr_iova(far.pd.get(), &far.memory[100], 16, iova + 1, kAllAccess), nullptr);
  const auto mr =
      own(ibv_reg_mr_iova(far.pd.get(), &far.memory[100], 16, iova, kAllAccess), ibv_dereg_mr);
  ibv_send_wr write = request(IBV_WR_RDMA_WRITE);
  write.wr.rdma = {iova + 4, mr->rkey};
  EXPECT_EQ(perform(write, {near.range(0, 8)}), kOk);
  EXPECT_EQ(far.bytes(104, 8), near.bytes(0, 8));
}

TEST_F(Memory, AnotherContextsObjectsAreRefused) {
  ibv_qp_init_attr attributes{
      .send_cq = far.cq.get(), .recv_cq = far.cq.get(), .qp_type = IBV_QPT_RC};
  EXPECT_EQ(ibv_create_qp(near.pd.get(), &attributes), nullptr);
  EXPECT_EQ(errno, EINVAL);
}

using Events = Pair;

TEST_F(Events, OnlyASolicitedMessageWakesASolicitedRequest) {
  connect();
  pollfd channel{far.channel->fd, POLLIN};
  ibv_req_notify_cq(far.cq.get(), 1);
  far.post_receive();
  far.post_receive();
  perform(request(IBV_WR_SEND));
  EXPECT_EQ(::poll(&channel, 1, 0), 0);
  near.post(request(IBV_WR_SEND, IBV_SEND_SOLICITED));
  ibv_cq* cq = nullptr;
  void* context = nullptr;
  ASSERT_EQ(ibv_get_cq_event(far.channel.get(), &cq, &context), 0);
  EXPECT_EQ(context, &far);
  ibv_ack_cq_events(cq, 1);
}

TEST_F(Events, NoneIsLostWhileTheProgramDoesNotRead) {
  constexpr int kEvents = 600;  // more than a socket holds
  connect();
  for (int i = 0; i < kEvents; ++i) {
    ibv_req_notify_cq(near.cq.get(), 0);
    perform(request(IBV_WR_RDMA_WRITE));
  }
  ibv_cq* cq = nullptr;
  void* context = nullptr;
  for (int i = 0; i < kEvents; ++i)
    ASSERT_EQ(ibv_get_cq_event(near.channel.get(), &cq, &context), 0);
  ibv_ack_cq_events(cq, kEvents);
}

TEST_F(Events, AnAccessErrorNamesItsQueuePair) {
  connect();
  ibv_send_wr write = request(IBV_WR_RDMA_WRITE);
  ++write.wr.rdma.rkey;
  EXPECT_EQ(perform(write, {near.range(0, 8)}), IBV_WC_REM_ACCESS_ERR);
  ibv_async_event event{};
  ASSERT_EQ(ibv_get_async_event(far.context.get(), &event), 0);
  EXPECT_EQ(event.event_type, IBV_EVENT_QP_ACCESS_ERR);
  EXPECT_EQ(event.element.qp, far.qp.get());
  ibv_ack_async_event(&event);
}

using Completions = Pair;

TEST_F(Completions, GoWithTheirQueuePair) {
  connect();
  const Owned<ibv_qp> kept = near.qp;
  near.post(request(IBV_WR_RDMA_WRITE));
  const Owned<ibv_qp> kept_peer = far.qp;
  connect();
  far.post_receive();
  near.post(request(IBV_WR_RDMA_WRITE));
  near.post(request(IBV_WR_SEND));
  far.await_completion();
  while (ibv_resize_cq(near.cq.get(), 2) == 0) std::this_thread::yield();
  near.qp.reset();
  std::array<ibv_wc, 3> left{};
  ASSERT_EQ(ibv_poll_cq(near.cq.get(), left.size(), left.data()), 1);
  EXPECT_EQ(left[0].qp_num, kept->qp_num);
}

TEST_F(Completions, CarryTheAdaptersClock) {
  ibv_cq_init_attr_ex attributes{.cqe = 4, .wc_flags = IBV_WC_EX_WITH_COMPLETION_TIMESTAMP};
  ibv_cq_ex* cq = ibv_create_cq_ex(near.context.get(), &attributes);
  near.cq = own(ibv_cq_ex_to_cq(cq), ibv_destroy_cq);
  const auto clock = [&] {
    ibv_values_ex values{IBV_VALUES_MASK_RAW_CLOCK};
    EXPECT_EQ(ibv_query_rt_values_ex(near.context.get(), &values), 0);
    return values.raw_clock.tv_sec * 1'000'000'000 + values.raw_clock.tv_nsec;
  };
  connect();
  const std::uint64_t before = clock();
  near.post(request(IBV_WR_RDMA_WRITE));
  for (ibv_poll_cq_attr none{}; ibv_start_poll(cq, &none) == ENOENT;) continue;
  const std::uint64_t stamp = ibv_wc_read_completion_ts(cq);
  ibv_end_poll(cq);
  EXPECT_GT(stamp, before);
  EXPECT_LT(stamp, clock());
}

TEST_F(Completions, SpinningOnAnEmptyQueueSleeps) {
  const auto sleeps = [] {
    rusage usage{};
    ::getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_nvcsw;
  };
  const auto enough = sleeps() + 20;
  ibv_wc none{};
  for (int i = 0; i < 20000 && sleeps() < enough; ++i) ibv_poll_cq(near.cq.get(), 1, &none);
  EXPECT_GE(sleeps(), enough);
}

using Processes = Pair;

TEST_F(Processes, ThreadsShareAQueuePair) {
  constexpr std::uint64_t kThreads = 4;
  constexpr std::uint64_t kRounds = 50;
  connect();
  std::fill_n(far.memory.begin(), 8, 0);
  ibv_send_wr add = request(IBV_WR_ATOMIC_FETCH_AND_ADD);
  add.wr.atomic = {far.address(), 1, 0, far.mr->rkey};
  {
    std::array<std::jthread, kThreads> threads;
    for (std::jthread& thread : threads) {
      thread = std::jthread([&] {
        for (std::uint64_t round = 0; round < kRounds; ++round) {
          const auto mr = own(ibv_reg_mr(near.pd.get(), &round, 8, 0), ibv_dereg_mr);
          EXPECT_EQ(perform(add, {near.range(0, 8)}), kOk);
        }
      });
    }
  }
  std::uint64_t total = 0;
  std::memcpy(&total, far.memory.data(), sizeof total);
  EXPECT_EQ(total, kThreads * kRounds);
}

// Runs `work` on a thread that has been told to cancel. Gives whether it came to the end.
bool outlasts_cancellation(const std::function<void()>& work) {
  bool finished = false;
  std::thread([&] {
    ::pthread_cancel(::pthread_self());
    work();
    finished = true;
  }).join();
  return finished;
}

TEST_F(Processes, NoCommandPostOrPollIsACancellationPoint) {
  connect();
  EXPECT_TRUE(outlasts_cancellation([&] {
    expect_transfers(request(IBV_WR_SEND), true);
    ibv_wc none{};
    EXPECT_EQ(ibv_poll_cq(near.cq.get(), 1, &none), 0);
    ibv_context* context = ibv_open_device(near.context->device);
    ibv_pd* pd = ibv_alloc_pd(context);
    EXPECT_EQ(ibv_dereg_mr(ibv_reg_mr(pd, &none, sizeof none, 0)), 0);
    EXPECT_EQ(ibv_dealloc_pd(pd), 0);
    EXPECT_EQ(ibv_close_device(context), 0);
  }));
}

// Gives whether it met its expectations.
bool in_child(const std::function<void()>& work) {
  const pid_t child = ::fork();
  if (child == 0) {
    work();
    ::_exit(testing::Test::HasFailure() ? 1 : 0);
  }
  int status = -1;
  ::waitpid(child, &status, 0);
  return status == 0;
}

TEST_F(Processes, AChildOpensItsOwnDeviceAndLeavesItsParentAlone) {
  connect();
  EXPECT_TRUE(in_child([&] {
    EXPECT_EQ(ibv_reg_mr(near.pd.get(), near.memory.data(), 8, 0), nullptr);
    EXPECT_EQ(errno, EPERM);
    // The parent's objects are forgotten, not destroyed.
    std::construct_at(&near, Side::kNear);
    std::construct_at(&far, Side::kFar);
    connect();
    expect_transfers(request(IBV_WR_SEND), true);
  }));
  expect_transfers(request(IBV_WR_SEND), true);
}

TEST_F(Processes, WhatAChildDestroysIsGoneForItsParent) {
  static ibv_pd* volatile shared;  // the parent can never free it, which is no leak to report
  shared = ibv_alloc_pd(near.context.get());
  EXPECT_TRUE(in_child([&] { EXPECT_EQ(ibv_dealloc_pd(shared), 0); }));
  EXPECT_EQ(ibv_reg_mr(shared, near.memory.data(), 8, 0), nullptr);
  EXPECT_EQ(ibv_dealloc_pd(shared), ENOENT);
}

using Library = Pair;

TEST_F(Library, WhatIsMissingSaysSo) {
  ibv_wq_init_attr queue{};
  EXPECT_EQ(ibv_create_wq(near.context.get(), &queue), nullptr);
  EXPECT_EQ(errno, EOPNOTSUPP);
  EXPECT_EQ(ibv_reg_dmabuf_mr(near.pd.get(), 0, 64, 0, -1, 0), nullptr);
  EXPECT_EQ(errno, EOPNOTSUPP);
  EXPECT_EQ(ibv_import_pd(near.context.get(), 1), nullptr);
  EXPECT_EQ(errno, EOPNOTSUPP);
  connect();
  ibv_ece options{};
  EXPECT_EQ(ibv_query_ece(near.qp.get(), &options), EOPNOTSUPP);
}

TEST_F(Library, LoadingItByNameFindsTheDevice) {
  void* library = ::dlopen("libibverbs.so.1", RTLD_NOW);
  EXPECT_EQ(::dlvsym(library, "ibv_open_device", "IBVERBS_1.1"), &ibv_open_device);
  EXPECT_NE(::dlsym(library, "ibv_wc_status_str"), nullptr);
  ::dlclose(library);
}

TEST_F(Library, AGidTypeFitsSevenBytes) {
  std::string text = "xxxxxxx!";
  const char* directory = "/sys/class/infiniband/nica0/ports/1/gid_attrs/types";
  EXPECT_EQ(ibv_read_sysfs_file(directory, "1", text.data(), 7), 7);
  EXPECT_EQ(text, "RoCE v2!");
  EXPECT_EQ(ibv_read_sysfs_file(directory, "1", text.data(), 6), -1);
}

// Each of these is run alone, with help from outside.
using Scenario = Pair;

TEST_F(Scenario, TheLargestMessage) {
  constexpr std::uint32_t kPart = 32 << 20;
  std::vector<std::uint8_t> source(kPart, 7);
  std::vector<std::uint8_t> target(kPart);
  const auto from = own(ibv_reg_mr(near.pd.get(), source.data(), kPart, 0), ibv_dereg_mr);
  const auto to = own(ibv_reg_mr(far.pd.get(), target.data(), kPart, kAllAccess), ibv_dereg_mr);
  const auto repeated = [&](const ibv_mr& mr) {
    return std::vector(32, ibv_sge{reinterpret_cast<std::uintptr_t>(mr.addr), kPart, mr.lkey});
  };
  connect();
  far.post_receive(repeated(*to));
  EXPECT_EQ(perform(request(IBV_WR_SEND), repeated(*from)), kOk);
  EXPECT_EQ(far.await_completion().byte_len, 1U << 30);
  EXPECT_TRUE(source == target);
}

TEST_F(Scenario, TheSimulatorDies) {
  connect();
  far.post_receive();
  ibv_pd* spare = ibv_alloc_pd(far.context.get());
  auto event = std::async(std::launch::async, [&] {
    ibv_cq* cq = nullptr;
    void* context = nullptr;
    return ibv_get_cq_event(near.channel.get(), &cq, &context) == 0 ? 0 : errno;
  });
  std::puts("waiting");
  std::fflush(stdout);
  EXPECT_THROW(near.await_completion(), std::system_error);
  EXPECT_EQ(event.get(), EIO);
  ibv_async_event fatal{};
  EXPECT_EQ(ibv_get_async_event(near.context.get(), &fatal), 0);
  EXPECT_EQ(fatal.event_type, IBV_EVENT_DEVICE_FATAL);
  EXPECT_EQ(near.post(request(IBV_WR_SEND)), EIO);
  EXPECT_EQ(ibv_alloc_pd(far.context.get()), nullptr);
  EXPECT_EQ(errno, EIO);
  EXPECT_EQ(ibv_dealloc_pd(spare), 0);
}

// Not among the others, since the sanitizers give every function something to clean up.
TEST_F(Scenario, AWaitIsCancelled) {
  ibv_cq* cq = nullptr;
  void* context = nullptr;
  ibv_async_event event{};
  EXPECT_FALSE(outlasts_cancellation([&] { ibv_get_cq_event(near.channel.get(), &cq, &context); }));
  EXPECT_FALSE(outlasts_cancellation([&] { ibv_get_async_event(near.context.get(), &event); }));
  connect();
  expect_transfers(request(IBV_WR_SEND), true);
}

TEST_F(Scenario, KilledInMidTransfer) {
  connect();
  for (int i = 0; i < 64; ++i) near.post(request(IBV_WR_RDMA_WRITE), {near.range(0, 60000)});
  ASSERT_EQ(near.await_completion().status, kOk);
  ::raise(SIGKILL);
}

}  // namespace
}  // namespace nicasim::verbs::test
