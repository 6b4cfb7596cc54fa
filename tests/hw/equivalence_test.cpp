// The ways of simulating the FPGA must not show in what it does.

#include <algorithm>

#include "tests/hw/mixed_load.h"
#include "tests/hw/single_top.h"
#include "tests/hw/slots.h"

namespace nicasim::kit {
namespace {

// All that can be seen from outside. The scoreboard vouches for the bytes of the beats.
struct Transcript {
  std::map<std::string, std::vector<Transfer>> ports;  // on the bus, `id` is the value read
  Counters counters;
  std::uint64_t cycles_evaluated = 0;
};

testing::AssertionResult same(const Transcript& one, const Transcript& other) {
  for (const auto& [name, ours] : one.ports) {
    const std::vector<Transfer>& theirs = other.ports.at(name);
    const auto [at, their_at] =
        std::mismatch(ours.begin(), ours.end(), theirs.begin(), theirs.end());
    if (at == ours.end() && their_at == theirs.end()) continue;
    return testing::AssertionFailure()
           << name << " differs from transfer " << at - ours.begin() << " on, in cycle "
           << (at == ours.end() ? their_at : at)->cycle;
  }
  if (one.counters != other.counters) return testing::AssertionFailure() << "the counters differ";
  return testing::AssertionSuccess();
}

// Goes from silence to overload and back, with register accesses throughout.
class EventfulRun {
 public:
  explicit EventfulRun(const BenchConfig& config)
      : bench_(config),
        load_(bench_.card, config.seed),
        traffic_(config.seed),
        has_rogue_(config.ikernels.size() > kRogueSlot) {
    if (has_rogue_) bench_.card.attach(kPort, Instance{kRogueSlot, 4});
  }

  Transcript record() {
    for (int round = 0; round < 12; ++round) {
      for (int burst = 0; burst < 60; ++burst) {
        offer(traffic_.between(1, 3));
        bench_.run(traffic_.below(traffic_.one_in(4) ? 400 : 40));
        if (traffic_.one_in(4)) access_a_register();
      }
      if (round % 4 == 2) {
        offer(4000);
        bench_.block_outputs(traffic_.between(1000, 8000));
        for (int i = 0; i < 100; ++i) access_a_register();
        bench_.drain();
      }
    }
    if (has_rogue_) bench_.card.write(Gateway::of({kRogueSlot}), rogue::kPause, 0);
    EXPECT_TRUE(bench_.accounts_for_every_frame());

    for (const Direction direction : kDirections) {
      const std::string name = name_of(direction);
      transcript_.ports[name + " input"] = bench_.sources[direction].transfers();
      transcript_.ports[name + " output"] = bench_.sinks[direction].transfers();
    }
    transcript_.counters = bench_.counters();
    transcript_.cycles_evaluated = bench_.bridge.cycles_evaluated();
    return transcript_;
  }

 private:
  void offer(std::size_t frames) {
    while (frames-- > 0) {
      const bool to_rogue = has_rogue_ && traffic_.one_in(8);
      bench_.offer(kDirections[traffic_.below(2)],
                   to_rogue ? traffic_.sound_frame(kPort, traffic_.frame_size()) : load_.frame());
    }
  }

  void access_a_register() {
    Card& card = bench_.card;
    const Gateway arbiter = Gateway::arbiter(kDirections[traffic_.below(2)]);
    const unsigned traffic_class = traffic_.below(hw::card::kClasses);
    const Instance instance = load_.instances()[traffic_.below(load_.instances().size())];
    const auto registers = bench_.bridge.ikernels()[instance.slot].registers;

    std::uint32_t value = 0;
    switch (traffic_.below(has_rogue_ ? 7 : 4)) {
      case 0:
        card.write(arbiter, hw::arbiter::kQuantum + 2 * traffic_class, 1 << traffic_.below(8));
        break;
      case 1:
        value = card.read(arbiter, hw::arbiter::kDeficit + 2 * traffic_class);
        break;
      case 2:
        value =
            card.read(Gateway::of(instance), registers[traffic_.below(registers.size())].address);
        break;
      case 3:
        value = card.read(slot_base(instance.slot) + hw::slot::kN2hCounters + hw::lane::kForwarded);
        break;
      case 4:
        card.write(Gateway::of({kRogueSlot}), rogue::kPause,
                   traffic_.below(1 << traffic_.below(9)));
        break;
      case 5:
        card.write(Gateway::of({kRogueSlot}), rogue::kStutter, traffic_.below(2));
        break;
      default:
        value = card.read(slot_base(kRogueSlot) + hw::slot::kEventCounters);
    }
    transcript_.ports["the register bus"].push_back({bench_.cycle(), value});
  }

  Bench bench_;
  MixedLoad load_;
  Traffic traffic_;
  bool has_rogue_;
  Transcript transcript_;
};

class Equivalence : public testing::TestWithParam<int> {
 protected:
  Transcript record() const { return EventfulRun(config).record(); }

  BenchConfig config{.gaps = 0.2 * GetParam(),
                     .stalls = 0.25 * GetParam(),
                     .seed = static_cast<std::uint64_t>(GetParam()),
                     .ikernels = all_ikernels()};
};

TEST_P(Equivalence, SkippingIdleCyclesChangesNothing) {
  const Transcript skipping = record();
  config.skip_idle = false;
  const Transcript stepping = record();
  EXPECT_TRUE(same(skipping, stepping));
  EXPECT_LT(skipping.cycles_evaluated, stepping.cycles_evaluated);
  EXPECT_GT(skipping.counters.at("slots.rogue.woke"), 0);
}

TEST_P(Equivalence, TheSynthesizableTopBehavesAsThePlugIns) {
  config.ikernels = shipped_ikernels();
  const Transcript plugged = record();
  config.design = make_single_top;
  config.skip_idle = false;
  config.power_up_seed = GetParam() + 1;
  EXPECT_TRUE(same(plugged, record()));
}

TEST_P(Equivalence, TheStateAtPowerUpChangesNothing) {
  config.power_up_seed.reset();
  const Transcript from_zeros = record();
  config.power_up_seed = GetParam() + 1;
  EXPECT_TRUE(same(from_zeros, record()));
}

INSTANTIATE_TEST_SUITE_P(, Equivalence, testing::Values(0, 1, 2));

// A missing reset of a single bit shows with every other seed, and mostly at once.
TEST(PowerUp, EveryStateLeadsToAWorkingCard) {
  for (int seed = 1; seed <= 24; ++seed) {
    BenchConfig config{.power_up_seed = seed, .ikernels = shipped_ikernels()};
    if (seed % 2 == 0) config.design = make_single_top;
    Bench bench(config);
    ASSERT_EQ(bench.counters(), Counters{}) << "seed " << seed;
    MixedLoad load(bench.card, seed);

    // The load leaves the last rings alone, so they must be closed and blank.
    const Instance prober{kPassthroughSlot, load.instances()[0].id ^ 8};
    bench.card.attach(kPort, prober);
    bench.card.write(Gateway::of(prober), hw::passthrough::kIgnoreCredits, 1);
    for (unsigned ring = hw::card::kRings - 8; ring < hw::card::kRings; ++ring) {
      bench.card.write(Gateway::of(prober), hw::passthrough::kRingId, ring);
      bench.offer(kToHost, Traffic(ring).plain_frame(kPort, 60));
      bench.run(100);
      bench.card.write(Gateway::rings(), hw::ring::kLoad, ring);
      EXPECT_EQ(bench.card.read(Gateway::rings(), hw::ring::kPsn), 0);
    }

    bench.play(200, [&](Direction, std::size_t) { return load.frame(); });
    ASSERT_TRUE(bench.matches_model()) << "seed " << seed;
  }
}

TEST(Silence, CostsNoEvaluation) {
  Bench bench;
  bench.run(1'000'000'000'000);
  EXPECT_EQ(bench.bridge.cycles_evaluated(), 0);

  bench.offer(kToHost, Traffic(1).plain_frame(kPort, 60));
  bench.run(1'000'000'000'000);
  EXPECT_LT(bench.bridge.cycles_evaluated(), 32);
  EXPECT_TRUE(bench.matches_model());
}

}  // namespace
}  // namespace nicasim::kit
