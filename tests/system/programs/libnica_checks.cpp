// libnica against a real manager and card. It runs on a simulated host.
#include <gtest/gtest.h>
#include <nica.h>
#include <sys/wait.h>

#include <array>
#include <filesystem>
#include <thread>
#include <vector>

#include "driver/base/unique_fd.h"
#include "hw/registers.h"

namespace nicasim {
namespace {

using hw::threshold::kThreshold;

// The errno of a call that must fail.
int error_of(int result) {
  return result == -1 ? errno : 0;
}

int error_of(const void* result) {
  return result == nullptr ? errno : 0;
}

ikernel* create() {
  return ik_create("eth0", hw::threshold::kDescription.uuid.data());
}

std::ptrdiff_t open_descriptors() {
  return std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {});
}

bool reads_back_what_it_writes(ikernel* ik, int base) {
  for (int value = base; value < base + 100; ++value) {
    int found = 0;
    if (ik_write(ik, kThreshold, value) != 0 || ik_read(ik, kThreshold, &found) != 0) return false;
    if (found != value) return false;
  }
  return true;
}

class Libnica : public testing::Test {
 protected:
  void SetUp() override { ASSERT_NE(ik_, nullptr) << errno; }
  ~Libnica() override { ik_destroy(ik_); }

  ikernel* ik_ = create();
};

TEST_F(Libnica, RefusesBadArguments) {
  const uuid_t unknown{};
  const std::uint8_t* known = hw::threshold::kDescription.uuid.data();
  EXPECT_EQ(error_of(ik_create("eth0", unknown)), ENOENT);
  EXPECT_EQ(error_of(ik_create("a name of over sixteen bytes", known)), ENODEV);
  EXPECT_EQ(error_of(ik_create(nullptr, known)), EINVAL);
  EXPECT_EQ(error_of(ik_destroy(nullptr)), EINVAL);
  EXPECT_EQ(error_of(ik_read(ik_, kThreshold, nullptr)), EINVAL);
  EXPECT_EQ(error_of(ik_attach(-1, ik_, nullptr, nullptr)), EBADF);
  EXPECT_EQ(error_of(ik_detach(9999, ik_)), EBADF);
  EXPECT_EQ(error_of(ik_axi_read(ik_, 0, nullptr)), EOPNOTSUPP);
  EXPECT_EQ(error_of(custom_ring_create(ik_, 0)), EINVAL);
  EXPECT_EQ(error_of(custom_ring_create(ik_, MAX_CR_SIZE + 1)), EINVAL);
  EXPECT_EQ(error_of(custom_ring_poll_cq(nullptr, 1, nullptr)), EINVAL);
  EXPECT_TRUE(reads_back_what_it_writes(ik_, -50));
}

TEST_F(Libnica, ReadsOnlyTheAttributesThatTheSizeCovers) {
  const std::uint8_t* uuid = hw::threshold::kDescription.uuid.data();
  struct ik_create_attrs attrs = {.size = sizeof attrs, .log_dram_size = 31};
  ikernel* const whole = ik_create_attrs("eth0", uuid, &attrs);
  EXPECT_EQ(error_of(ik_create_attrs("eth0", uuid, &attrs)), ENOMEM);
  attrs.size = 4;
  EXPECT_EQ(ik_destroy(ik_create_attrs("eth0", uuid, &attrs)), 0);
  EXPECT_EQ(ik_destroy(ik_create_attrs("eth0", uuid, nullptr)), 0);
  EXPECT_EQ(ik_destroy(whole), 0);
}

TEST_F(Libnica, AttachesAndDetaches) {
  const UniqueFd socket(::socket(AF_INET, SOCK_DGRAM, 0));
  EXPECT_EQ(error_of(ik_attach(socket.get(), ik_, nullptr, nullptr)), EINVAL);
  const sockaddr_in local{.sin_family = AF_INET};
  ASSERT_EQ(::bind(socket.get(), reinterpret_cast<const sockaddr*>(&local), sizeof local), 0);

  std::uint32_t h2n = 0;
  std::uint32_t n2h = 0;
  EXPECT_EQ(ik_attach(socket.get(), ik_, &h2n, &n2h), 0);
  EXPECT_NE(h2n * n2h, 0U);
  EXPECT_EQ(error_of(ik_attach(socket.get(), ik_, nullptr, nullptr)), EADDRINUSE);
  EXPECT_EQ(ik_detach(socket.get(), ik_), 0);
  EXPECT_EQ(error_of(ik_detach(socket.get(), ik_)), ENOENT);
}

TEST_F(Libnica, ThreadsShareTheConnection) {
  std::vector<std::jthread> threads(8);
  for (int base = 0; std::jthread & thread : threads) {
    thread = std::jthread([base = base += 1000] {
      ikernel* own = create();
      EXPECT_EQ(custom_ring_destroy(custom_ring_create(own, 16)), 0);
      EXPECT_TRUE(reads_back_what_it_writes(own, base));
      EXPECT_EQ(ik_destroy(own), 0);
    });
  }
}

TEST_F(Libnica, AForkedChildUsesInheritedInstancesAndOwnsItsNewOnes) {
  ikernel* inherited = create();
  const pid_t child = ::fork();
  if (child == 0) {
    const bool has_ring = custom_ring_create(create(), 16) != nullptr;
    ::_exit(has_ring && reads_back_what_it_writes(inherited, 1000) ? 0 : 1);
  }
  EXPECT_TRUE(reads_back_what_it_writes(ik_, 0));
  int status = -1;
  ::waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
  EXPECT_EQ(ik_destroy(inherited), 0);
}

TEST_F(Libnica, RingsLeakNothingWhenDestroyedOrRefused) {
  ASSERT_EQ(custom_ring_destroy(custom_ring_create(ik_, 1)), 0);
  const auto before = open_descriptors();
  std::vector<custom_ring*> rings;
  while (custom_ring* ring = custom_ring_create(ik_, 1)) rings.push_back(ring);
  EXPECT_EQ(errno, ENOSPC);
  for (custom_ring* ring : rings) EXPECT_EQ(custom_ring_destroy(ring), 0);
  EXPECT_EQ(open_descriptors(), before);

  std::array<char, 8> memory{};
  custom_ring* ring = custom_ring_create(ik_, MAX_CR_SIZE);
  ibv_mr* region = custom_ring_reg_mr(ring, memory.data(), memory.size(), IBV_ACCESS_LOCAL_WRITE);
  ASSERT_NE(region, nullptr);
  EXPECT_EQ(custom_ring_destroy(ring), 0);
  EXPECT_EQ(ibv_dereg_mr(region), 0);
  EXPECT_EQ(custom_ring_destroy(custom_ring_create(ik_, 1)), 0);
  EXPECT_EQ(open_descriptors(), before);
}

TEST_F(Libnica, ARingThatOutlivesItsInstanceLeavesItsIdToTheNextRing) {
  ikernel* doomed = create();
  custom_ring* orphan = custom_ring_create(doomed, 1);
  ASSERT_EQ(ik_destroy(doomed), 0);
  custom_ring* heir = nullptr;
  while ((heir = custom_ring_create(ik_, 1)) != nullptr &&
         custom_ring_handle(heir) != custom_ring_handle(orphan)) {
    custom_ring_destroy(heir);
  }
  EXPECT_EQ(error_of(custom_ring_post_recv(orphan, nullptr, nullptr)), ENOENT);
  EXPECT_EQ(custom_ring_destroy(orphan), 0);
  EXPECT_EQ(custom_ring_post_recv(heir, nullptr, nullptr), 0);
  EXPECT_EQ(custom_ring_destroy(heir), 0);
}

TEST_F(Libnica, APostThatFailsHalfwayCreditsWhatWasPosted) {
  custom_ring* ring = custom_ring_create(ik_, 8);
  std::array<ibv_sge, 64> too_many{};
  ibv_recv_wr third{.sg_list = too_many.data(), .num_sge = too_many.size()};
  ibv_recv_wr second{.next = &third};
  ibv_recv_wr first{.next = &second};
  ibv_recv_wr* rejected = nullptr;
  EXPECT_EQ(error_of(custom_ring_post_recv(ring, &first, &rejected)), EINVAL);
  EXPECT_EQ(rejected, &third);
  // A sanitized driver loads only into sanitized programs.
  ::unsetenv("LD_PRELOAD");
  const std::string socket = std::getenv("NICASIM_VERBS_SOCKET");
  ::setenv("NICASIM_VERBS_SOCKET", "", 1);
  EXPECT_EQ(std::system(R"(nicactl --json rings | grep -q '"credit_limit":2}')"), 0);
  ::setenv("NICASIM_VERBS_SOCKET", socket.c_str(), 1);
  EXPECT_EQ(custom_ring_destroy(ring), 0);
}

}  // namespace
}  // namespace nicasim
