// What a device does to a program that is wrong, or merely unusual. These cases need no peer.
#include <linux/capability.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <array>
#include <future>

#include "host/regress/cases/case.h"

namespace nicasim::regress {
namespace {

using connect::Owned;
using Region = Owned<ibv_mr, ibv_dereg_mr>;

class Mistakes : public Case {
 protected:
  static constexpr std::size_t kBytes = 1 << 16;

  void SetUp() override {
    end_.connect_to(other_.record(), target_.mtu());
    other_.connect_to(end_.record(), target_.mtu());
    end_.write(0, pattern(1, 8));
  }
  void TearDown() override { ::munmap(pages_, kBytes); }

  static std::uint8_t* map(void* at = nullptr) {
    const int flags = MAP_PRIVATE | MAP_ANONYMOUS | (at != nullptr ? MAP_FIXED : 0);
    return static_cast<std::uint8_t*>(::mmap(at, kBytes, PROT_READ | PROT_WRITE, flags, -1, 0));
  }

  Region enrol(std::size_t length) const {
    return Region(
        ibv_reg_mr(pd_, pages_, length, IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE));
  }

  End end_{target_.port(), {}};
  End other_{target_.port(), {}};
  ibv_pd* pd_ = other_.resources().pd();
  std::uint8_t* pages_ = map();
};

TEST_F(Mistakes, AStaleRegionNeverReachesTheNewMapping) {
  const Region stale = enrol(kBytes);
  ASSERT_NE(stale, nullptr);
  map(pages_);
  ibv_send_wr write = end_.request(IBV_WR_RDMA_WRITE);
  write.wr.rdma = {reinterpret_cast<std::uintptr_t>(pages_), stale->rkey};
  observe("completion", ibv_wc_status_str(perform(end_, write, {end_.sge(0, 8)}).status));
  EXPECT_EQ(pages_[0], 0);
}

TEST_F(Mistakes, TheMemlockLimitHolds) {
  // Capabilities belong to a thread, so this one can go without CAP_IPC_LOCK.
  const auto register_over_limit = [this] {
    __user_cap_header_struct header{.version = _LINUX_CAPABILITY_VERSION_3};
    std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> none{};
    ::syscall(SYS_capset, &header, none.data());
    return enrol(kBytes) ? 0 : errno;
  };
  rlimit before{};
  ::getrlimit(RLIMIT_MEMLOCK, &before);
  const rlimit lower{std::min<rlim_t>(kBytes / 2, before.rlim_cur), before.rlim_max};
  ::setrlimit(RLIMIT_MEMLOCK, &lower);
  EXPECT_EQ(error_name(std::async(std::launch::async, register_over_limit).get()), "ENOMEM");
  ::setrlimit(RLIMIT_MEMLOCK, &before);
}

TEST_F(Mistakes, AnEmptyRegionIsRefused) {
  EXPECT_EQ(error_name(enrol(0) ? 0 : errno), "EINVAL");
}

TEST_F(Mistakes, AnIovaKeepsItsPlaceInThePage) {
  EXPECT_EQ(error_name(Region(ibv_reg_mr_iova(pd_, pages_, 8, 1, 0)) ? 0 : errno), "EINVAL");
}

TEST_F(Mistakes, SendsThatAreNeverPolled) {
  ibv_qp_attr attributes{};
  ibv_qp_init_attr creation{};
  ASSERT_EQ(ibv_query_qp(end_.qp(), &attributes, IBV_QP_CAP, &creation), 0);
  ibv_send_wr send = end_.request(IBV_WR_SEND);
  send.send_flags = 0;
  int error = 0;
  for (std::uint32_t count = 0; error == 0 && count <= 2 * attributes.cap.max_send_wr; ++count) {
    ASSERT_EQ(other_.post_receive(0, {other_.sge(0, 8)}), 0);
    error = end_.post_send(send, {end_.sge(0, 8)});
    if (error != 0) break;
    ASSERT_EQ(next_receive(other_).status, IBV_WC_SUCCESS);
  }
  observe("past the depth", error_name(error));
}

TEST_F(Mistakes, AQpWithoutTheAccessFlagFindsTheRequestInvalid) {
  ibv_qp_attr attributes{.qp_state = IBV_QPS_RTS, .qp_access_flags = IBV_ACCESS_REMOTE_READ};
  ASSERT_EQ(ibv_modify_qp(other_.qp(), &attributes, IBV_QP_STATE | IBV_QP_ACCESS_FLAGS), 0);
  const ibv_wc completion = perform(end_, end_.request(IBV_WR_RDMA_WRITE), {end_.sge(0, 8)});
  observe("completion", ibv_wc_status_str(completion.status));
  EXPECT_NE(completion.status, IBV_WC_SUCCESS);
  EXPECT_TRUE(same(other_.read(0, 8), Bytes(8)));
}

TEST_F(Mistakes, AnAddressThatNobodyHasTimesOut) {
  const connect::Port& port = target_.port();
  if (port.attributes.link_layer != IBV_LINK_LAYER_ETHERNET) {
    GTEST_SKIP() << "the port is not RoCE, so nothing is asked about an address";
  }
  // The link-local address of a card whose MAC address is all zeros.
  ibv_ah_attr nobody{
      .grh = {.dgid = {.raw = {0xfe, 0x80, 0, 0, 0, 0, 0, 0, 2, 0, 0, 0xff, 0xfe}}, .hop_limit = 1},
      .is_global = 1,
      .port_num = port.number()};
  const Owned<ibv_ah, ibv_destroy_ah> address(ibv_create_ah(pd_, &nobody));
  observe("error", error_name(address ? 0 : errno));
  EXPECT_EQ(address, nullptr);
}

TEST_F(Mistakes, ADestroyedCqTakesItsUnreadEventsAlong) {
  const Owned<ibv_comp_channel, ibv_destroy_comp_channel> channel(
      ibv_create_comp_channel(pd_->context));
  Owned<ibv_cq, ibv_destroy_cq> cq(ibv_create_cq(pd_->context, 1, nullptr, channel.get(), 0));
  ibv_qp_init_attr wish{
      .send_cq = cq.get(), .recv_cq = cq.get(), .cap = {1, 1, 1, 1}, .qp_type = IBV_QPT_UD};
  Owned<ibv_qp, ibv_destroy_qp> qp(ibv_create_qp(pd_, &wish));
  ASSERT_NE(qp, nullptr);
  ibv_qp_attr attributes{.qp_state = IBV_QPS_INIT, .port_num = target_.port().number()};
  ASSERT_EQ(ibv_modify_qp(qp.get(), &attributes,
                          IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_QKEY),
            0);
  ibv_recv_wr receive{};
  ibv_recv_wr* bad = nullptr;
  ASSERT_EQ(ibv_post_recv(qp.get(), &receive, &bad), 0);
  ASSERT_EQ(ibv_req_notify_cq(cq.get(), 0), 0);
  attributes.qp_state = IBV_QPS_ERR;
  ASSERT_EQ(ibv_modify_qp(qp.get(), &attributes, IBV_QP_STATE), 0);

  pollfd event{channel->fd, POLLIN};
  ASSERT_EQ(::poll(&event, 1, deadline().milliseconds_left()), 1);
  qp.reset();
  cq.reset();
  EXPECT_EQ(::poll(&event, 1, 0), 0);
}

TEST_F(Mistakes, ADatagramLongerThanItsReceive) {
  End sender(target_.port(), {.type = IBV_QPT_UD});
  End receiver(target_.port(), {.type = IBV_QPT_UD});
  sender.connect_to(receiver.record(), target_.mtu());
  for (const std::uint32_t length : {200, 8}) {
    ASSERT_EQ(receiver.post_receive(length, {receiver.sge(0, 100)}), 0);
    ASSERT_EQ(perform(sender, sender.request(IBV_WR_SEND), {sender.sge(0, length)}).status,
              IBV_WC_SUCCESS);
  }
  observe("first completion", ibv_wc_status_str(next_receive(receiver).status));
}

TEST_F(Mistakes, WhatAForkedChildDestroysIsGoneForItsParent) {
  ibv_pd* const shared = ibv_alloc_pd(pd_->context);
  ASSERT_NE(shared, nullptr);
  const pid_t child = ::fork();
  if (child == 0) ::_exit(ibv_dealloc_pd(shared));
  int status = 0;
  ASSERT_EQ(::waitpid(child, &status, 0), child);
  observe("child", error_name(WEXITSTATUS(status)));
  observe("parent", error_name(ibv_dealloc_pd(shared)));
}

TEST_F(Mistakes, AProcessThatIsNotDumpableOpensTheDevice) {
  const int before = ::prctl(PR_GET_DUMPABLE);
  ::prctl(PR_SET_DUMPABLE, 0);
  const Owned<ibv_context, ibv_close_device> context(ibv_open_device(pd_->context->device));
  ::prctl(PR_SET_DUMPABLE, before);
  EXPECT_NE(context, nullptr);
}

}  // namespace
}  // namespace nicasim::regress
