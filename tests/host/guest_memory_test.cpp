// The parts of host/guest that need no RDMA device.
#include <gtest/gtest.h>
#include <sys/mman.h>
#include <unistd.h>

#include "host/guest/alias.h"
#include "host/guest/page_table.h"
#include "tests/host/failure.h"

namespace nicasim::guest {
namespace {

const std::size_t kPage = ::sysconf(_SC_PAGESIZE);
constexpr Address kStart = 0x100000;

// Guest pages 0 to 3 are the host's 2, 3, 0 and, read-only, 1.
class GuestMemory : public testing::Test {
 protected:
  GuestMemory() {
    table_.map(kStart, host_.subspan(2 * kPage, 2 * kPage));
    table_.map(kStart + 2 * kPage, host_.first(kPage));
    table_.map(kStart + 3 * kPage, host_.subspan(kPage, kPage), Rights::kRead);
  }
  ~GuestMemory() override { ::munmap(host_.data(), host_.size()); }

  static std::span<std::uint8_t> map_pages(std::uint8_t* at, std::size_t count, int flags) {
    void* pages = ::mmap(at, count * kPage, PROT_READ | PROT_WRITE, flags | MAP_ANONYMOUS, -1, 0);
    return {static_cast<std::uint8_t*>(pages), count * kPage};
  }

  std::vector<PageTable::Run> runs() const {
    return table_.runs(kStart + 10, 2 * kPage, Rights::kRead);
  }

  std::span<std::uint8_t> host_ = map_pages(nullptr, 4, MAP_SHARED);
  PageTable table_{kPage};
};

TEST_F(GuestMemory, RunsJoinAdjacentPagesOnly) {
  const auto found = runs();
  ASSERT_EQ(found.size(), 2U);
  EXPECT_EQ(found[0].data(), &host_[2 * kPage + 10]);
  EXPECT_EQ(found[0].size(), 2 * kPage - 10);
  EXPECT_EQ(found[1].data(), host_.data());
  EXPECT_EQ(found[1].size(), 10U);
}

TEST_F(GuestMemory, AValueMayStraddlePages) {
  table_.store<std::uint16_t>(kStart + 2 * kPage - 1, 0x2211);
  EXPECT_EQ(host_.back(), 0x11);
  EXPECT_EQ(host_.front(), 0x22);
  EXPECT_EQ(table_.load<std::uint16_t>(kStart + 2 * kPage - 1), 0x2211);
}

TEST_F(GuestMemory, AWriteThatFaultsChangesNothing) {
  const Address last_writable = kStart + 3 * kPage - 1;
  EXPECT_TRUE(fails(EFAULT, "read-only", [&] { table_.store<std::uint16_t>(last_writable, ~0); }));
  EXPECT_EQ(table_.load<std::uint16_t>(last_writable), 0);
}

TEST_F(GuestMemory, MissingPagesAndWrappingRangesFault) {
  EXPECT_TRUE(fails(EFAULT, "0xfffff is not mapped", [&] { table_.load<int>(kStart - 1); }));
  table_.map(0, host_.first(kPage));
  table_.map(-kPage, host_.first(kPage));
  EXPECT_EQ(table_.load<std::uint8_t>(~Address{0}), 0);
  EXPECT_TRUE(fails(EFAULT, "wraps", [&] { table_.load<std::uint16_t>(~Address{0}); }));
}

TEST_F(GuestMemory, UnmapTakesExactlyItsRange) {
  table_.unmap(kStart + kPage, kPage);
  EXPECT_TRUE(fails(EFAULT, "not mapped", [&] { table_.load<char>(kStart + kPage); }));
  EXPECT_NO_THROW(table_.load<char>(kStart + 2 * kPage));
  table_.unmap(kStart + 2 * kPage, Address{1} << 60);
  EXPECT_TRUE(fails(EFAULT, "not mapped", [&] { table_.load<char>(kStart + 3 * kPage); }));
  EXPECT_NO_THROW(table_.load<char>(kStart));
}

TEST_F(GuestMemory, OnlyWholePagesCanBeMapped) {
  EXPECT_TRUE(fails(EINVAL, "whole pages", [&] { table_.map(1, host_); }));
  EXPECT_TRUE(fails(EINVAL, "whole pages", [&] { table_.map(0, host_.first(1)); }));
  EXPECT_TRUE(fails(EINVAL, "start on a page", [&] { table_.map(0, host_.subspan(1, kPage)); }));
  EXPECT_TRUE(fails(EINVAL, "power of two", [] { std::ignore = PageTable(3 * kPage); }));
}

TEST_F(GuestMemory, AnAliasIsTheSameMemoryInTheGuestsOrder) {
  // The first run then covers two unrelated mappings.
  map_pages(&host_[3 * kPage], 1, MAP_SHARED | MAP_FIXED);
  const auto alias = Alias::of(runs());
  ASSERT_NE(alias, nullptr);
  ASSERT_EQ(alias->bytes().size(), 2 * kPage);
  for (std::size_t index = 0; index < 2 * kPage; ++index) alias->bytes()[index] = index % 251;
  for (std::size_t index = 0; index < 2 * kPage; ++index) {
    ASSERT_EQ(table_.load<std::uint8_t>(kStart + 10 + index), index % 251) << index;
  }
}

TEST_F(GuestMemory, PrivatePagesHaveNoAliasAndKeepTheirData) {
  map_pages(host_.data(), 1, MAP_PRIVATE | MAP_FIXED)[0] = 7;
  EXPECT_EQ(Alias::of(runs()), nullptr);
  EXPECT_EQ(errno, EINVAL);
  EXPECT_EQ(host_[0], 7);
}

}  // namespace
}  // namespace nicasim::guest
