// The stock librdmacm on h0 of a default testbed: its event channel must behave like the kernel's.

#include <arpa/inet.h>
#include <fcntl.h>
#include <gtest/gtest.h>
#include <infiniband/ib.h>
#include <poll.h>
#include <rdma/rdma_cma.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <memory>
#include <set>
#include <system_error>
#include <thread>
#include <vector>

namespace {

class Channel : public ::testing::Test {
 protected:
  void SetUp() override { ASSERT_NE(channel, nullptr); }
  void TearDown() override { rdma_destroy_event_channel(channel); }

  static rdma_cm_id* resolving(rdma_event_channel* on, const char* address = "192.0.2.2") {
    rdma_cm_id* id = nullptr;
    sockaddr_in peer{AF_INET, 0, {inet_addr(address)}};
    EXPECT_EQ(rdma_create_id(on, &id, nullptr, RDMA_PS_TCP), 0);
    EXPECT_EQ(rdma_resolve_addr(id, nullptr, reinterpret_cast<sockaddr*>(&peer), 1000), 0);
    return id;
  }

  static bool readable(const rdma_event_channel* on) {
    pollfd state{.fd = on->fd, .events = POLLIN};
    return ::poll(&state, 1, 0) == 1;
  }

  static rdma_cm_event take(rdma_event_channel* on) {
    rdma_cm_event* event = nullptr;
    if (rdma_get_cm_event(on, &event) != 0) return {.status = errno};
    const rdma_cm_event copy = *event;
    rdma_ack_cm_event(event);
    return copy;
  }

  rdma_event_channel* channel = rdma_create_event_channel();
};

TEST_F(Channel, IsReadableJustWhileAnEventWaits) {
  ASSERT_EQ(::fcntl(channel->fd, F_SETFL, O_NONBLOCK), 0);
  EXPECT_FALSE(readable(channel));
  EXPECT_EQ(take(channel).status, EAGAIN);
  rdma_cm_id* first = resolving(channel);
  rdma_cm_id* second = resolving(channel);
  EXPECT_EQ(take(channel).id, first);
  EXPECT_TRUE(readable(channel));
  EXPECT_EQ(rdma_destroy_id(second), 0);
  EXPECT_FALSE(readable(channel));
  EXPECT_STREQ(ibv_get_device_name(first->verbs->device), "nica0");
  EXPECT_EQ(rdma_destroy_id(first), 0);
}

TEST_F(Channel, AnEventMovesWithItsId) {
  rdma_event_channel* other = rdma_create_event_channel();
  rdma_cm_id* id = resolving(other);
  ASSERT_EQ(rdma_migrate_id(id, channel), 0);
  EXPECT_FALSE(readable(other));
  rdma_destroy_event_channel(other);
  EXPECT_EQ(take(channel).id, id);
  EXPECT_EQ(rdma_destroy_id(id), 0);
}

TEST_F(Channel, ThreadsShareItAndEachEventComesOnce) {
  constexpr int kEach = 100;
  std::array<std::vector<rdma_cm_id*>, 4> taken;
  std::vector<std::jthread> threads;
  for (auto& ids : taken) {
    threads.emplace_back([&] {
      for (int i = 0; i < kEach; ++i) ids.push_back(take(channel).id);
    });
    threads.emplace_back([&] {
      for (int i = 0; i < kEach; ++i) resolving(channel);
    });
  }
  threads.clear();
  EXPECT_FALSE(readable(channel));
  std::set<rdma_cm_id*> distinct;
  for (const auto& ids : taken) distinct.insert(ids.begin(), ids.end());
  ASSERT_EQ(distinct.size(), taken.size() * kEach);
  for (rdma_cm_id* id : distinct) EXPECT_EQ(rdma_destroy_id(id), 0);
}

TEST_F(Channel, OpeningIsNoCancellationPoint) {
  int device = -1;
  std::thread([&] {
    ::pthread_cancel(::pthread_self());
    device = ::open("/dev/infiniband/rdma_cm", O_RDWR);
  }).join();
  EXPECT_EQ(::close(device), 0);
}

TEST_F(Channel, AWaitingThreadCanBeCancelled) {
  pthread_t thread{};
  const auto wait = [](void* on) -> void* { return take(static_cast<rdma_event_channel*>(on)).id; };
  ASSERT_EQ(::pthread_create(&thread, nullptr, wait, channel), 0);
  ::pthread_cancel(thread);
  void* result = nullptr;
  ::pthread_join(thread, &result);
  EXPECT_EQ(result, PTHREAD_CANCELED);
  rdma_cm_id* id = resolving(channel);
  EXPECT_EQ(take(channel).id, id);
  EXPECT_EQ(rdma_destroy_id(id), 0);
}

TEST_F(Channel, ASignalInterruptsTheWait) {
  struct sigaction action {};
  action.sa_handler = [](int) {};
  ::sigaction(SIGALRM, &action, nullptr);
  itimerval repeating{{0, 1000}, {0, 1000}};
  ::setitimer(ITIMER_REAL, &repeating, nullptr);
  EXPECT_EQ(take(channel).status, EINTR);
  repeating = {};
  ::setitimer(ITIMER_REAL, &repeating, nullptr);
}

TEST_F(Channel, OutlivesAForkedChild) {
  rdma_cm_id* id = resolving(channel);
  if (::fork() == 0) ::_exit(readable(channel) ? 0 : 1);
  int status = -1;
  ::wait(&status);
  EXPECT_EQ(status, 0);
  EXPECT_EQ(take(channel).id, id);
  EXPECT_EQ(rdma_destroy_id(id), 0);
}

TEST_F(Channel, ItsDescriptorIsOrdinaryOnceReused) {
  EXPECT_EQ(::write(channel->fd, "bad", 3), -1);
  EXPECT_EQ(errno, EINVAL);
  std::array<int, 2> pair{};
  ASSERT_EQ(::socketpair(AF_UNIX, SOCK_SEQPACKET, 0, pair.data()), 0);
  ASSERT_EQ(::dup2(pair[0], channel->fd), channel->fd);
  struct stat status {};
  ASSERT_EQ(::fstat(channel->fd, &status), 0);
  EXPECT_TRUE(S_ISSOCK(status.st_mode));
  EXPECT_EQ(::write(channel->fd, "good", 4), 4);
}

TEST_F(Channel, ReportsWhyAnAddressCannotBeResolved) {
  for (const auto& [address, error] :
       {std::pair{"192.0.2.77", ETIMEDOUT}, std::pair{"198.51.100.1", ENETUNREACH}}) {
    rdma_cm_id* id = resolving(channel, address);
    const rdma_cm_event event = take(channel);
    EXPECT_EQ(event.event, RDMA_CM_EVENT_ADDR_ERROR);
    EXPECT_EQ(event.status, -error);
    EXPECT_EQ(rdma_destroy_id(id), 0);
  }
}

constexpr int kNumericGid = RAI_FAMILY | RAI_NUMERICHOST;
constexpr const char* kSomeGid = "fe80::2:c903:0:1491";

auto address_info(const char* node, const char* service, rdma_addrinfo hints) {
  hints.ai_family = AF_IB;
  rdma_addrinfo* info = nullptr;
  if (rdma_getaddrinfo(node, service, &hints, &info) != 0) {
    throw std::system_error(errno, std::generic_category(), "rdma_getaddrinfo");
  }
  return std::shared_ptr<rdma_addrinfo>(info, rdma_freeaddrinfo);
}

void expect_gid_address(const sockaddr* address, const char* gid, std::uint64_t service,
                        std::uint64_t mask = ~0ULL) {
  ASSERT_NE(address, nullptr);
  const auto& ib = *reinterpret_cast<const sockaddr_ib*>(address);
  std::array<char, INET6_ADDRSTRLEN> text{};
  EXPECT_EQ(ib.sib_family, AF_IB);
  EXPECT_STREQ(::inet_ntop(AF_INET6, &ib.sib_addr, text.data(), text.size()), gid);
  EXPECT_EQ(ib.sib_pkey, 0xffff);
  EXPECT_EQ(be64toh(ib.sib_sid), service);
  EXPECT_EQ(be64toh(ib.sib_sid_mask), mask);
}

TEST(AddressInfo, TheServiceIdHoldsThePortSpaceAndThePort) {
  auto info = address_info(kSomeGid, "7471", {kNumericGid, 0, IBV_QPT_RC, RDMA_PS_TCP});
  expect_gid_address(info->ai_dst_addr, kSomeGid, 0x01061d2f);

  info = address_info(kSomeGid, "7471", {kNumericGid | RAI_PASSIVE, 0, IBV_QPT_UD, RDMA_PS_UDP});
  expect_gid_address(info->ai_src_addr, kSomeGid, 0x01111d2f);

  info = address_info(kSomeGid, nullptr, {kNumericGid, 0, IBV_QPT_RC, RDMA_PS_IB});
  expect_gid_address(info->ai_dst_addr, kSomeGid, 0x013f0000, ~0xffffULL);

  info = address_info("::ffff:192.0.2.2", "18515", {kNumericGid});
  expect_gid_address(info->ai_dst_addr, "::ffff:192.0.2.2", 0x01064853);
  EXPECT_EQ(info->ai_qp_type, IBV_QPT_RC);
  EXPECT_EQ(info->ai_port_space, RDMA_PS_TCP);
}

TEST(AddressInfo, AGidThatIsNotCalledNumericStaysIpv6) {
  const auto info = address_info(kSomeGid, "7471", {RAI_FAMILY, 0, IBV_QPT_RC, RDMA_PS_TCP});
  ASSERT_EQ(info->ai_dst_len, sizeof(sockaddr_in6));
  EXPECT_EQ(ntohs(reinterpret_cast<const sockaddr_in6*>(info->ai_dst_addr)->sin6_port), 7471);
}

TEST(AddressInfo, AGidBecomesAnEndpoint) {
  const rdma_addrinfo hints{.ai_flags = RAI_FAMILY | RAI_NUMERICHOST,
                            .ai_family = AF_IB,
                            .ai_qp_type = IBV_QPT_RC,
                            .ai_port_space = RDMA_PS_TCP};
  for (const auto& [peer, own] : {std::pair{"fe80::ff:fe00:2", "fe80::ff:fe00:1"},
                                  std::pair{"::ffff:192.0.2.2", "::ffff:192.0.2.1"},
                                  std::pair{"2001:db8::2", "2001:db8::1"}}) {
    rdma_addrinfo* info = nullptr;
    ASSERT_EQ(rdma_getaddrinfo(peer, "7471", &hints, &info), 0);
    rdma_cm_id* id = nullptr;
    ASSERT_EQ(rdma_create_ep(&id, info, nullptr, nullptr), 0);
    const auto* destination = reinterpret_cast<sockaddr_ib*>(rdma_get_peer_addr(id));
    EXPECT_EQ(destination->sib_family, AF_IB);
    EXPECT_EQ(be64toh(destination->sib_sid), 0x01061d2fU);

    ASSERT_EQ(id->route.num_paths, 1);
    const ibv_sa_path_rec& path = *id->route.path_rec;
    std::array<char, INET6_ADDRSTRLEN> text{};
    EXPECT_STREQ(::inet_ntop(AF_INET6, &path.sgid, text.data(), text.size()), own);
    EXPECT_STREQ(::inet_ntop(AF_INET6, &path.dgid, text.data(), text.size()), peer);
    EXPECT_EQ(path.mtu, IBV_MTU_4096);
    rdma_destroy_ep(id);
    rdma_freeaddrinfo(info);
  }
}

}  // namespace
