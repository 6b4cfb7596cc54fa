// DMA is joined across packets. That must save accesses, and show in nothing else.

#include "sim/models/hca/bus/burst.h"

#include "tests/sim/hca/rig.h"

namespace nicasim::hca::test {
namespace {

using ::testing::ElementsAre;

constexpr std::size_t kPacket = BurstPool::kLongestAccess;

class CountingSpace : public AddressSpace {
 public:
  explicit CountingSpace(Scheduler& scheduler) : pool_(std::make_shared<BurstPool>(scheduler)) {}

  Denial read(std::uint64_t address, std::span<std::uint8_t> data) override {
    if (!reach(address, data.size())) return "out of range";
    std::copy_n(memory.begin() + address, data.size(), data.begin());
    return {};
  }
  Denial write(std::uint64_t address, std::span<const std::uint8_t> data) override {
    if (!reach(address, data.size())) return "out of range";
    std::copy(data.begin(), data.end(), memory.begin() + address);
    return {};
  }
  BurstPool* bursts() override { return pool_.get(); }

  Buffer memory = Buffer(40 * kPacket);
  int accesses = 0;

 private:
  bool reach(std::uint64_t address, std::size_t size) {
    ++accesses;
    return address + size <= memory.size();
  }

  std::shared_ptr<BurstPool> pool_;
};

TEST(Burst, MovesSixteenPacketsInOneAccess) {
  SystemcScheduler scheduler;
  const auto source = std::make_shared<CountingSpace>(scheduler);
  const auto target = std::make_shared<CountingSpace>(scheduler);
  CountingSpace& from = *source;
  CountingSpace& to = *target;
  for (std::size_t at = 0; at < from.memory.size(); ++at) from.memory[at] = at % 251;
  Burst reads;
  Burst writes;
  Buffer packet(kPacket);
  for (std::size_t at = 0; at < from.memory.size(); at += kPacket) {
    const std::size_t following = from.memory.size() - at - kPacket;
    ASSERT_FALSE(reads.read(from, at, packet, following));
    ASSERT_FALSE(writes.write(to, at, packet, following));
  }
  EXPECT_EQ(to.memory, from.memory);
  EXPECT_EQ(from.accesses, 3);
  EXPECT_EQ(to.accesses, 3);
}

TEST(Burst, AReadFailsOnlyAtThePacketWhoseMemoryIsMissing) {
  SystemcScheduler scheduler;
  const auto space = std::make_shared<CountingSpace>(scheduler);
  Burst burst;
  Buffer packet(kPacket);
  EXPECT_FALSE(burst.read(*space, space->memory.size() - kPacket, packet, kPacket));
  EXPECT_TRUE(burst.read(*space, space->memory.size(), packet, 0));
}

class Bursts : public ::testing::Test, public Rig {
 protected:
  Bursts() { connect(); }

  void start_a_write() {
    Packet first = forge({wire::Service::kRc, wire::Operation::kWrite, true, false}, 0x100, full_);
    first.headers.length = 2 * full_.size();
    inject(b, first);
  }

  const Buffer full_ = Buffer(1024, 0xee);
};

TEST_F(Bursts, TheStartOfAStalledMessageIsWritten) {
  start_a_write();
  run_for(std::chrono::microseconds(11));
  EXPECT_EQ(b.bytes(0, full_.size()), full_);
}

TEST_F(Bursts, TheStartOfAnAbandonedMessageIsWrittenAtOnce) {
  start_a_write();
  b.move(b.qp, IBV_QPS_ERR);
  EXPECT_EQ(b.bytes(0, full_.size()), full_);
}

TEST_F(Bursts, AllIsWrittenBeforeTheRegionIsDeregisteredAndNothingAfter) {
  start_a_write();
  b.call(abi::Destroy{b.region.handle});
  EXPECT_EQ(b.bytes(0, full_.size()), full_);
  std::fill(b.memory.begin(), b.memory.end(), 0);
  inject(b, forge({wire::Service::kRc, wire::Operation::kWrite, false, true}, 0x101, full_));
  run();
  EXPECT_EQ(replies.packets.back().headers.syndrome, wire::syndrome::kAccessError);
  EXPECT_EQ(b.bytes(0, 2048), Buffer(2048, 0));
}

TEST_F(Bursts, AnEmptyLastPacketStillDeliversThoseBeforeIt) {
  b.post_receive({b.range(0, 4096)});
  inject(b, forge({wire::Service::kRc, wire::Operation::kSend, true, false}, 0x100, full_));
  inject(b, forge({wire::Service::kRc, wire::Operation::kSend, false, true}, 0x101));
  run();
  EXPECT_THAT(b.statuses(), ElementsAre(kOk));
  EXPECT_EQ(b.bytes(0, full_.size()), full_);
}

}  // namespace
}  // namespace nicasim::hca::test
