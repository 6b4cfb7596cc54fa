// A C++ model in the RTL of a slot, against the same model in the kit, where nothing takes time.

#include <gmock/gmock.h>
#include <plugin_description.h>

#include "sim/kit/bench.h"

namespace nicasim::kit {
namespace {

using namespace hw::plugin;

class Scribe : public testing::Test {
 protected:
  void set(std::uint32_t address, std::uint32_t value, unsigned id = 0) {
    bench.card.write(Gateway::of({.id = id}), address, value);
  }

  Bench bench{{.ikernels = {NICASIM_IKERNEL}}};
};

// Instance 0 sends nothing at all, and far more slowly than its packets could come.
TEST(ScribeUnderLoad, UsesMemoryAndSendsAnyNumberOfPackets) {
  Bench bench({.gaps = 0.1, .stalls = 0.3, .ikernels = {NICASIM_IKERNEL}});
  bench.card.enable();
  for (unsigned id = 0; id < 4; ++id) {
    bench.card.attach(kPort + id, Instance{.id = id});
    bench.card.write(Gateway::of({.id = id}), kCopies, id);
    if (id % 2 == 1) bench.card.map_dram({.id = id}, id << 12, 12);
  }
  Traffic traffic(1);
  bench.play(1500, [&](Direction, std::size_t number) {
    const std::uint16_t port = kPort + (number < 700 ? 0 : traffic.below(4));
    return encode(traffic.datagram(port, traffic.below(150)));
  });
  EXPECT_TRUE(bench.matches_model());
  EXPECT_TRUE(bench.accounts_for_every_frame());
  Counters counters = bench.counters();
  EXPECT_GT(counters["slots.scribe.copied"], 1000);
  EXPECT_GT(counters["slots.scribe.no_memory"], 700);
  EXPECT_GT(counters["slots.scribe.dram.writes"], 300);
}

TEST_F(Scribe, WakesInTheVeryCycleAndCostsNothingUntilThen) {
  constexpr Cycle kGap = 1'000'000;
  bench.card.open_ring({}, 1, 100);
  set(kRingId, 1);
  set(kPeriod, kGap);
  const std::uint64_t evaluated = bench.bridge.cycles_evaluated();
  set(kTicks, 5);
  bench.run(5 * kGap);
  EXPECT_LT(bench.bridge.cycles_evaluated() - evaluated, 500);
  EXPECT_TRUE(bench.matches_model());
  const auto& beats = bench.sinks[kToHost].transfers();
  ASSERT_EQ(bench.scoreboard.delivered(), 5);
  EXPECT_EQ(beats.back().cycle - beats[beats.size() / 5 - 1].cycle, 4 * kGap);
}

TEST_F(Scribe, SeesExactlyTheCreditThereIs) {
  bench.card.open_ring({}, 1, 7);
  set(kRingId, 1);
  set(kTicks, 20);
  EXPECT_TRUE(bench.matches_model());
  EXPECT_EQ(bench.scoreboard.delivered(), 7);

  bench.card.credit({}, 1, {.limit = 100});
  EXPECT_TRUE(bench.matches_model());
  EXPECT_EQ(bench.scoreboard.delivered(), 20);
}

TEST_F(Scribe, RefusesRegistersThatAreNotDescribed) {
  EXPECT_EQ(bench.card.access(Gateway::of({}), 0x99).status, hw::gateway::kFailed);
  EXPECT_EQ(bench.card.access(Gateway::of({}), 0x99, 1).status, hw::gateway::kFailed);
}

TEST_F(Scribe, FaultsWhenItNamesAnInstanceThatCannotBe) {
  EXPECT_THAT([&] { set(kStray, 64); }, testing::ThrowsMessage<fpga::RtlFault>(testing::HasSubstr(
                                            "the model of scribe threw: there is no instance 64")));
}

}  // namespace
}  // namespace nicasim::kit
