// The adapter as a part of its host. Each of these changes the host or the process, so it runs
// alone.

#include <grp.h>
#include <rdma/rdma_cma.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include <cstdlib>
#include <fstream>
#include <string>
#include <thread>

#include "tests/driver/verbs/pair.h"

namespace nicasim::verbs::test {
namespace {

class Interface : public Pair {
 protected:
  static void ip(const std::string& arguments) {
    ASSERT_EQ(std::system(("ip " + arguments).c_str()), 0);
  }

  void await(ibv_event_type type) const {
    for (ibv_async_event event{.event_type = IBV_EVENT_DEVICE_FATAL}; event.event_type != type;) {
      ASSERT_EQ(ibv_get_async_event(near.context.get(), &event), 0);
      ibv_ack_async_event(&event);
      ASSERT_EQ(event.element.port_num, 1);
    }
  }

  ibv_port_attr port() const {
    ibv_port_attr attributes{};
    EXPECT_EQ(ibv_query_port(near.context.get(), 1, &attributes), 0);
    return attributes;
  }

  // The last byte of the address, or -1 for an empty entry.
  int gid(std::uint32_t index) const {
    ibv_gid_entry entry{};
    return ibv_query_gid_ex(near.context.get(), 1, index, &entry, 0) == 0 ? entry.gid.raw[15] : -1;
  }

  static std::string in_sysfs(const std::string& name) {
    std::string line;
    std::getline(std::ifstream("/sys/class/infiniband/nica0/ports/1/" + name), line);
    return line;
  }
};

TEST_F(Interface, DownStopsThePortAndUpBringsItBack) {
  connect();
  ip("link set eth0 down");
  await(IBV_EVENT_PORT_ERR);
  EXPECT_EQ(port().state, IBV_PORT_DOWN);
  EXPECT_EQ(in_sysfs("state"), "1: DOWN");
  EXPECT_EQ(perform(request(IBV_WR_RDMA_WRITE)), IBV_WC_RETRY_EXC_ERR);

  ip("link set eth0 up");
  await(IBV_EVENT_PORT_ACTIVE);
  EXPECT_EQ(port().state, IBV_PORT_ACTIVE);
  connect();
  expect_transfers(request(IBV_WR_SEND), true);
}

TEST_F(Interface, AddressesKeepTheirIndexAndGapsAreFilled) {
  ip("address add 198.51.100.7/24 dev eth0");
  await(IBV_EVENT_GID_CHANGE);
  ip("address add 203.0.113.8/24 dev eth0");
  await(IBV_EVENT_GID_CHANGE);
  EXPECT_EQ(gid(3), 7);
  ip("address delete 198.51.100.7/24 dev eth0");
  await(IBV_EVENT_GID_CHANGE);
  EXPECT_EQ(gid(3), -1);
  EXPECT_EQ(gid(4), 8);
  EXPECT_EQ(in_sysfs("gids/4"), "0000:0000:0000:0000:0000:ffff:cb00:7108");
  ip("address add 198.51.100.9/24 dev eth0");
  await(IBV_EVENT_GID_CHANGE);
  EXPECT_EQ(gid(3), 9);
}

TEST_F(Interface, TheMtuBoundsThePathAndTheFrames) {
  connect();
  ip("link set eth0 mtu 1000");
  await(IBV_EVENT_GID_CHANGE);  // that is too small for IPv6
  EXPECT_EQ(port().active_mtu, IBV_MTU_512);
  EXPECT_EQ(perform(request(IBV_WR_RDMA_WRITE), {near.range(0, 512)}), kOk);
  EXPECT_EQ(perform(request(IBV_WR_RDMA_WRITE), {near.range(0, 1024)}), IBV_WC_RETRY_EXC_ERR);
}

TEST_F(Interface, AnAddressThatNobodyHasTimesOut) {
  ibv_ah_attr nobody = near.address_of(far);
  nobody.grh.dgid.raw[15] = 77;
  EXPECT_EQ(ibv_create_ah(near.pd.get(), &nobody), nullptr);
  EXPECT_EQ(errno, ETIMEDOUT);
}

// It opens the device only when it is made.
struct Transfer : Pair {
  Transfer() { TestBody(); }

  void TestBody() final {
    connect();
    expect_transfers(request(IBV_WR_SEND), true);
    rdma_event_channel* channel = rdma_create_event_channel();
    ASSERT_NE(channel, nullptr);
    rdma_destroy_event_channel(channel);
  }
};

TEST(Daemon, ThatIsNotDumpable) {
  ::prctl(PR_SET_DUMPABLE, 0);
  const Transfer transfer;
  EXPECT_EQ(::prctl(PR_GET_DUMPABLE), 0);
}

TEST(Daemon, ThatGivesUpRoot) {
  constexpr uid_t kNobody = 65534;
  ASSERT_EQ(::setgroups(0, nullptr) | ::setgid(kNobody) | ::setuid(kNobody), 0);
  const Transfer transfer;
}

TEST(Daemon, WhoseMainThreadHasExited) {
  std::thread([main = ::pthread_self()] {
    ::pthread_join(main, nullptr);
    { const Transfer transfer; }
    std::puts(testing::Test::HasFailure() ? "" : "[  PASSED  ] 1 test");
    std::fflush(stdout);
    ::_exit(testing::Test::HasFailure() ? 1 : 0);
  }).detach();
  ::syscall(SYS_exit, 0);  // pthread_exit would unwind through GoogleTest
}

using Limits = Pair;

TEST_F(Limits, EveryCqThatIsAdvertisedCanBeMade) {
  ibv_device_attr device{};
  ibv_query_device(near.context.get(), &device);
  far.cq.reset();
  int count = 1;
  while (ibv_create_cq(near.context.get(), 1, nullptr, nullptr, 0) != nullptr) ++count;
  EXPECT_EQ(errno, ENOMEM);
  EXPECT_EQ(count, device.max_cq);
}

}  // namespace
}  // namespace nicasim::verbs::test
