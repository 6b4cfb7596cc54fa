// Throughput, latency, shares of the port, and overload.

#include <algorithm>
#include <numeric>

#include "sim/core/frame.h"
#include "tests/hw/mixed_load.h"
#include "tests/hw/slots.h"

namespace nicasim::kit {
namespace {

constexpr std::uint16_t kNoFlow = 999;

// The port of the flow that leads to an instance.
constexpr std::uint16_t port_of(unsigned slot, unsigned id) {
  return 2000 + 100 * slot + id;
}

// A bench whose shipped ikernels each have a flow for every class.
class EveryClass : public Bench {
 public:
  explicit EveryClass(const BenchConfig& config = {}) : Bench(config) {
    card.enable();
    for (const unsigned slot : {kPassthroughSlot, kThresholdSlot, kEchoSlot}) {
      for (unsigned id = 0; id < kBypassClass; ++id)
        card.attach(port_of(slot, id), Instance{slot, id});
    }
  }

  void give_ring(Instance owner) {
    const unsigned ring = 1 + owner.slot * kBypassClass + owner.id;
    card.open_ring(owner, ring, 0xffff);
    card.write(Gateway::of(owner), *bridge.ikernels()[owner.slot].ring_register, ring);
  }

  void set_quantum(unsigned traffic_class, std::uint32_t quantum) {
    for (const Direction direction : kDirections) {
      card.write(Gateway::arbiter(direction), hw::arbiter::kQuantum + 2 * traffic_class, quantum);
    }
  }

  // Back to back, until that many beats are queued.
  void offer_beats(Direction direction, std::size_t beats, const std::function<Bytes()>& make) {
    for (std::size_t queued = 0; queued < beats;) {
      Bytes frame = make();
      queued += beats_in(frame.size());
      offer(direction, std::move(frame));
    }
  }

  // Nothing was lost or held back, and each port that was used moved a beat in every cycle from
  // its first to its last.
  testing::AssertionResult never_idled() {
    if (auto result = matches_model(); !result) return result;
    for (const Direction direction : kDirections) {
      for (const auto* port : {&sources[direction].transfers(), &sinks[direction].transfers()}) {
        if (port->empty() || idle_cycles(*port) == 0) continue;
        return testing::AssertionFailure()
               << "a port of " << name_of(direction) << " idled for " << idle_cycles(*port)
               << " cycles among " << port->size() << " beats";
      }
    }
    return testing::AssertionSuccess();
  }

  Traffic traffic{1};
};

// Frames of one size, around each boundary at which a beat is added on the way in or inside.
class FullLoad : public testing::TestWithParam<std::size_t> {
 protected:
  void load(Direction direction, const std::function<std::uint16_t()>& port,
            std::optional<std::uint16_t> tag = {}) {
    bench.offer_beats(direction, 3000, [&] {
      Datagram datagram =
          bench.traffic.datagram(port(), GetParam() - kHeaderBytes - (tag ? kTagBytes : 0));
      datagram.tag = tag;
      return encode(datagram);
    });
  }

  std::uint16_t any_class(unsigned slot) {
    return port_of(slot, bench.traffic.below(kBypassClass));
  }

  EveryClass bench;
};

TEST_P(FullLoad, Bypass) {
  for (const Direction direction : kDirections) load(direction, [] { return kNoFlow; });
  EXPECT_TRUE(bench.never_idled());
}

TEST_P(FullLoad, OneInstance) {
  for (const Direction direction : kDirections) {
    load(direction, [] { return port_of(kThresholdSlot, 1); });
  }
  EXPECT_TRUE(bench.never_idled());
}

TEST_P(FullLoad, ManySlotsAndClassesWithTags) {
  load(
      kToHost, [&] { return any_class(bench.traffic.below(kEchoSlot)); }, 42);
  load(
      kToNet, [&] { return any_class(bench.traffic.below(kEchoSlot + 1)); }, 42);
  EXPECT_TRUE(bench.never_idled());
}

TEST_P(FullLoad, Echo) {
  load(kToHost, [&] { return any_class(kEchoSlot); });
  EXPECT_TRUE(bench.never_idled());
}

INSTANTIATE_TEST_SUITE_P(, FullLoad,
                         testing::Values(46, 64, 65, 106, 107, 111, 128, 129, 1514, 9018),
                         testing::PrintToStringParamName());

// A message is 16 bytes longer than its datagram. Where that adds a beat, the output is the
// bottleneck, so the load is no more than the slot's queues can take up.
TEST(FullLoadOfRings, LeavesNoIdleCycle) {
  for (const std::size_t bytes : {0, 4, 5, 8, 9, 22, 23, 64, 65, 68, 72, 73, 1024}) {
    EveryClass bench;
    for (unsigned id = 0; id < kBypassClass; ++id) bench.give_ring({kPassthroughSlot, id});
    for (const Direction direction : kDirections) {
      bench.offer_beats(direction, 900, [&] {
        const std::uint16_t port = port_of(kPassthroughSlot, bench.traffic.below(kBypassClass));
        return encode(bench.traffic.datagram(port, bytes));
      });
    }
    EXPECT_TRUE(bench.never_idled()) << bytes << "-byte messages";
  }
}

// A queue hands on only whole frames, so a long frame behind a short one leaves a gap, unless a
// backlog covers it. The outputs first wait as long as the longest frame takes through the queues.
TEST(FullLoadOfMixedSizes, LeavesNoIdleCycleBehindABacklog) {
  for (const std::size_t longest : {64, 200, 1514, 9018}) {
    EveryClass bench;
    bench.block_outputs(3 * beats_in(longest) + 40);
    for (const Direction direction : kDirections) {
      bench.offer_beats(direction, 20000, [&] {
        // Threshold would take a backlog of jumbo frames for congestion.
        const unsigned slot = longest > 1514 ? kPassthroughSlot : bench.traffic.below(kEchoSlot);
        const std::uint16_t port = port_of(slot, bench.traffic.below(kBypassClass));
        return bench.traffic.plain_frame(bench.traffic.one_in(4) ? kNoFlow : port,
                                         bench.traffic.between(kHeaderBytes, longest));
      });
    }
    EXPECT_TRUE(bench.never_idled()) << "frames of up to " << longest << " bytes";
  }
}

TEST(FullLoadOfOneClass, LeavesNoIdleCycleWhateverItsQuantum) {
  for (const std::uint32_t quantum : {1, 2, 3, 0xffff}) {
    EveryClass bench;
    bench.set_quantum(kBypassClass, quantum);
    bench.offer_beats(kToHost, 5000, [&] { return bench.traffic.plain_frame(kNoFlow, 64); });
    bench.offer_beats(kToNet, 5000, [&] { return bench.traffic.plain_frame(kNoFlow, 9018); });
    EXPECT_TRUE(bench.never_idled()) << "quantum " << quantum;
  }
}

TEST(LineRate, LosesNothingOfAnySizeOnAnyPath) {
  EveryClass bench;
  bench.give_ring({kPassthroughSlot, 0});
  bench.give_ring({kThresholdSlot, 0});
  for (const std::uint16_t port : {kNoFlow, port_of(kPassthroughSlot, 0),
                                   port_of(kThresholdSlot, 0), port_of(kThresholdSlot, 1)}) {
    // From 49 to 64 bytes, a message takes two beats and its datagram 2.1 cycles of the wire.
    for (const std::size_t size : {42, 49, 60, 65, 113, 129}) {
      for (const Direction direction : kDirections) {
        bench.offer_at_line_rate(
            direction, 1500, [&](std::size_t) { return bench.traffic.plain_frame(port, size); });
      }
      ASSERT_TRUE(bench.matches_model()) << size << " bytes to port " << port;
    }
  }
}

TEST(Latency, ABypassedMinimumFrameTakesAtMost16Cycles) {
  EveryClass bench;
  for (const Direction direction : kDirections) {
    bench.offer(direction, bench.traffic.plain_frame(kNoFlow, kPaddedFrameBytes));
    ASSERT_TRUE(bench.matches_model());
    EXPECT_LE(bench.sinks[direction].transfers().at(0).cycle -
                  bench.sources[direction].transfers().at(0).cycle,
              16);
  }
}

struct Contender {
  unsigned traffic_class;
  std::uint32_t quantum;
  std::size_t frame_bytes;
};

class Shares : public testing::Test {
 protected:
  // Keeps every contender's queue from running empty.
  void contend(const std::vector<Contender>& contenders, Cycle cycles) {
    for (const Cycle end = bench.cycle() + cycles; bench.cycle() < end; bench.run(8)) {
      for (const Direction direction : kDirections) {
        for (const auto& [traffic_class, quantum, frame_bytes] : contenders) {
          if (bench.scoreboard.beats_in_flight(direction, traffic_class) > 200) continue;
          // Passthrough has no flow for the bypass class.
          const std::uint16_t port = port_of(kPassthroughSlot, traffic_class);
          bench.offer_beats(direction, 16, [&, size = frame_bytes] {
            return bench.traffic.plain_frame(port, size);
          });
        }
      }
    }
  }

  void expect_shares(const std::vector<Contender>& contenders) {
    double quanta = 0;
    for (const Contender& contender : contenders) {
      bench.set_quantum(contender.traffic_class, contender.quantum);
      quanta += contender.quantum;
    }
    contend(contenders, 8000);
    Counters before = bench.scoreboard.sent();
    contend(contenders, 100'000);
    Counters after = bench.scoreboard.sent();

    for (const Direction direction : kDirections) {
      std::vector<double> wire_bytes;
      for (const Contender& contender : contenders) {
        const std::string name = name_of(direction) +
                                 (".sent.class" + std::to_string(contender.traffic_class)) +
                                 ".frames";
        wire_bytes.push_back((after[name] - before[name]) *
                             (contender.frame_bytes + kWireOverheadBytes));
      }
      const double total = std::accumulate(wire_bytes.begin(), wire_bytes.end(), 0.0);
      for (std::size_t i = 0; i < contenders.size(); ++i) {
        EXPECT_NEAR(wire_bytes[i] / total / (contenders[i].quantum / quanta), 1, 0.03)
            << name_of(direction) << " class " << contenders[i].traffic_class;
      }
    }
    EXPECT_TRUE(bench.matches_model());

    // A class with nothing to send saves nothing up.
    for (const Contender& contender : contenders) {
      const std::uint32_t deficit = hw::arbiter::kDeficit + 2 * contender.traffic_class;
      EXPECT_EQ(bench.card.read(Gateway::arbiter(kToHost), deficit), 0);
    }
  }

  EveryClass bench{{.stalls = 0.4}};
};

TEST_F(Shares, AreEqualInWireBytesWhateverTheFrameSize) {
  expect_shares({{0, 47, 60}, {1, 47, 65}, {2, 47, 1514}, {7, 47, 128}});
}

TEST_F(Shares, FollowTheQuantaOfAllEightClasses) {
  expect_shares({{0, 10, 60},
                 {1, 20, 1000},
                 {2, 30, 64},
                 {3, 40, 200},
                 {4, 50, 1514},
                 {5, 60, 129},
                 {6, 70, 500},
                 {7, 80, 100}});
}

TEST_F(Shares, FollowQuantaThatAreSmallerThanAFrame) {
  expect_shares({{0, 1, 60}, {3, 2, 1514}, {7, 4, 300}});
}

TEST_F(Shares, AreNotUpsetByJumboFrames) {
  expect_shares({{1, 47, 9018}, {2, 47, 60}, {7, 94, 9018}});
}

// Sends as many frames by each way, and expects the last of each to leave at about the same time.
void expect_turns(EveryClass& bench, const std::vector<std::pair<Direction, std::uint16_t>>& ways) {
  std::vector<std::uint32_t> last_ids;
  for (int i = 0; i < 160; ++i) {
    last_ids.clear();
    for (const auto& [direction, port] : ways) {
      last_ids.push_back(bench.offer(direction, bench.traffic.plain_frame(port, 60)));
    }
  }
  ASSERT_TRUE(bench.matches_model());
  const std::vector<Transfer>& sent = bench.sinks[kToNet].transfers();
  for (const std::uint32_t id : last_ids) {
    EXPECT_TRUE(
        std::any_of(sent.end() - 20, sent.end(), [&](Transfer beat) { return beat.id == id; }));
  }
}

TEST(Turns, GoRoundTheSlotsOfOneClass) {
  EveryClass bench;
  bench.block_outputs(1500);
  expect_turns(bench, {{kToNet, port_of(kPassthroughSlot, 1)},
                       {kToNet, port_of(kThresholdSlot, 1)},
                       {kToNet, port_of(kEchoSlot, 1)}});
}

TEST(Turns, AlternateBetweenEchoesAndTheHostsOwnPackets) {
  EveryClass bench;
  expect_turns(bench, {{kToHost, port_of(kEchoSlot, 1)}, {kToNet, port_of(kEchoSlot, 1)}});
}

TEST(Overload, TheNetworkLosesWholeFramesWhileTheHostIsHeldBack) {
  constexpr std::size_t kFrames = 2000;
  EveryClass bench({.gaps = 0, .stalls = 0.6});
  bench.block_outputs(1500);
  for (std::size_t i = 0; i < kFrames; ++i) {
    for (const Direction direction : kDirections) {
      bench.offer(direction, bench.traffic.plain_frame(kNoFlow, bench.traffic.frame_size()));
    }
  }
  EXPECT_TRUE(bench.accounts_for_every_frame());

  Counters counters = bench.counters();
  EXPECT_EQ(idle_cycles(bench.sources[kToHost].transfers()), 0);
  EXPECT_GT(counters["n2h.drops.overflow"], 0);
  EXPECT_EQ(counters["n2h.drops.overflow"] + counters["n2h.bypass.no_flow"], kFrames);
  EXPECT_EQ(counters["n2h.bypass.no_flow"], counters["n2h.sent.class7.frames"]);
  EXPECT_GT(idle_cycles(bench.sources[kToNet].transfers()), 0);
  EXPECT_EQ(counters["h2n.sent.class7.frames"], kFrames);
}

TEST(Overload, AFullBypassQueueCostsSteeredFramesNothing) {
  EveryClass bench;
  bench.block_outputs(1500);
  for (std::size_t i = 0; i < 1000; ++i)
    bench.offer(kToHost, bench.traffic.plain_frame(kNoFlow, 60));
  for (std::size_t i = 0; i < 100; ++i) {
    bench.offer(kToHost, bench.traffic.plain_frame(port_of(kPassthroughSlot, 0), 200));
  }
  EXPECT_TRUE(bench.accounts_for_every_frame());
  EXPECT_EQ(bench.counters()["n2h.sent.class0.frames"], 100);
}

TEST(Overload, ACongestedClassLosesOnlyItsOwnPackets) {
  for (const unsigned slot : {kThresholdSlot, kEchoSlot}) {
    EveryClass bench;
    bench.block_outputs(1900);
    for (std::size_t i = 0; i < 1500; ++i) {
      bench.offer(kToHost, bench.traffic.plain_frame(port_of(slot, i % 10 == 0 ? 2 : 1), 60));
    }
    EXPECT_TRUE(bench.accounts_for_every_frame());

    Counters counters = bench.counters();
    const std::string sent = slot == kEchoSlot ? "h2n.sent." : "n2h.sent.";
    const std::string name(bench.bridge.ikernels()[slot].name);
    EXPECT_EQ(counters[sent + "class2.frames"], 150);
    EXPECT_NEAR(counters[sent + "class1.frames"], 256, 16);
    EXPECT_EQ(counters[sent + "class1.frames"] + counters["slots." + name + ".drops.may_not_send"],
              1350);
  }
}

TEST(Overload, AClassThatIsForwardedRegardlessLosesOnlyItsOwnPackets) {
  for (const Direction direction : kDirections) {
    EveryClass bench;
    bench.block_outputs(4000);
    for (std::size_t i = 0; i < 3000; ++i) {
      const std::uint16_t port = port_of(kPassthroughSlot, i % 10 == 0 ? 2 : 1);
      bench.offer(direction, bench.traffic.plain_frame(port, 60));
    }
    EXPECT_TRUE(bench.accounts_for_every_frame());

    Counters counters = bench.counters();
    const std::string way = name_of(direction);
    EXPECT_EQ(counters[way + ".sent.class2.frames"], 300);
    EXPECT_NEAR(counters[way + ".sent.class1.frames"], 520, 16);
    EXPECT_EQ(counters[way + ".sent.class1.frames"] +
                  counters["slots.passthrough." + way + ".drops.class_backlog"],
              2700);
  }
}

TEST(Overload, EveryFrameOfAFloodLeavesOrIsANamedDrop) {
  for (const std::uint64_t seed : {1, 2, 3}) {
    Bench bench({.gaps = 0.05, .stalls = 0.3 * seed, .seed = seed});
    MixedLoad load(bench.card, seed);
    for (int burst = 0; burst < 4; ++burst) {
      for (int i = 0; i < 3000; ++i) {
        for (const Direction direction : kDirections) bench.offer(direction, load.frame());
      }
      bench.block_outputs(burst % 2 == 0 ? 20000 : 0);
      bench.run(20000);
      EXPECT_TRUE(bench.accounts_for_every_frame()) << "seed " << seed << ", burst " << burst;
    }
    Counters counters = bench.counters();
    for (const char* name :
         {"n2h.drops.overflow", "slots.threshold.drops.may_not_send",
          "slots.echo.drops.may_not_send", "slots.passthrough.n2h.drops.class_backlog"}) {
      EXPECT_GT(counters[name], 0) << name << ", seed " << seed;
    }
  }
}

}  // namespace
}  // namespace nicasim::kit
