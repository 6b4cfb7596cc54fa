// The shell against an ikernel that misbehaves.

#include "sim/core/frame.h"
#include "tests/hw/slots.h"

namespace nicasim::kit {
namespace {

constexpr Instance kRogue{kRogueSlot, 1};

class RogueBench : public Bench {
 public:
  explicit RogueBench(const BenchConfig& config = {}) : Bench(with_rogue(config)) {
    card.enable();
    card.attach(kPort, kRogue);
  }

  void set(std::uint32_t address, std::uint32_t value) {
    card.write(Gateway::of(kRogue), address, value);
  }

  void send_both_ways(std::size_t count) {
    play(count, [&](Direction, std::size_t) {
      return traffic.sound_frame(kPort, traffic.between(42, 300));
    });
  }

  Traffic traffic{1};
};

// Every fourth frame is for the rogue, or else for a flow that drops it at once.
std::array<std::vector<Transfer>, 2> bypass_beside(FlowRule rule, std::uint16_t port) {
  RogueBench bench;
  bench.set(rogue::kStall, 1);
  bench.card.attach(kPort + 1, rule);
  bench.card.attach(kPort + 2, Instance{kPassthroughSlot, kRogue.id});
  bench.bridge.run_through(10'000);  // the same start, however long the set-up took
  for (const Direction direction : kDirections) {
    bench.offer_at_line_rate(direction, 6000, [&](std::size_t number) {
      return bench.traffic.plain_frame(number % 4 == 0 ? kPort + 1 : port,
                                       bench.traffic.frame_size());
    });
  }
  bench.drain();
  EXPECT_TRUE(bench.scoreboard.errors().empty());
  EXPECT_EQ(bench.scoreboard.delivered(), 2 * 4500);
  std::array outputs{bench.sinks[kToHost].transfers(), bench.sinks[kToNet].transfers()};

  // What its queues held comes out when it goes on; the rest has been counted.
  bench.set(rogue::kStall, 0);
  EXPECT_TRUE(bench.accounts_for_every_frame());
  EXPECT_EQ(bench.counters().contains("slots.rogue.n2h.drops.input_queue_full"),
            rule.action == hw::flow::kActionIkernel);
  return outputs;
}

TEST(StalledIkernel, CostsOtherTrafficNeitherAFrameNorACycle) {
  for (const std::uint16_t port : {kRocePort, std::uint16_t{kPort + 2}}) {
    EXPECT_TRUE(bypass_beside({.instance = kRogue}, port) ==
                bypass_beside({.action = hw::flow::kActionDrop}, port))
        << "port " << port;
  }
}

TEST(StalledIkernel, ShowsInItsLaneCounters) {
  RogueBench bench;
  bench.set(rogue::kStall, 1);
  for (int i = 0; i < 600; ++i) bench.offer(kToHost, bench.traffic.plain_frame(kPort, 60));
  bench.drain();
  Counters counters = bench.counters();
  EXPECT_NEAR(counters["slots.rogue.n2h.accepted"], 512, 1);
  EXPECT_EQ(
      counters["slots.rogue.n2h.accepted"] + counters["slots.rogue.n2h.drops.input_queue_full"],
      600);
  EXPECT_EQ(counters["slots.rogue.n2h.consumed"], 0);
  EXPECT_EQ(bench.bridge.next_work(), fpga::kNever)
      << "a stalled ikernel should cost no simulation time";
}

// The second round shows that the queue's count of each class has returned to zero.
TEST(StalledIkernel, KeepsRoomForAClassThatHasNotFilledItsQueue) {
  RogueBench bench;
  bench.card.attach(kPort + 1, Instance{kRogueSlot, kRogue.id + 1});
  for (const unsigned round : {1, 2}) {
    bench.set(rogue::kStall, 1);
    for (int i = 0; i < 1000; ++i) {
      bench.offer(kToHost, bench.traffic.plain_frame(kPort, kHeaderBytes + i % 4 * 64));
    }
    for (int i = 0; i < 10; ++i) bench.offer(kToHost, bench.traffic.plain_frame(kPort + 1, 1514));
    bench.drain();
    bench.set(rogue::kStall, 0);
    EXPECT_TRUE(bench.accounts_for_every_frame());
    Counters counters = bench.counters();
    EXPECT_NEAR(counters["n2h.sent.class1.frames"], round * 512 * 4.0 / (1 + 1 + 2 + 3), 3);
    EXPECT_EQ(counters["n2h.sent.class2.frames"], round * 10);
  }
}

class Guard : public testing::Test {
 protected:
  RogueBench bench{{.gaps = 0.2, .stalls = 0.2}};
};

TEST_F(Guard, TakesPacketsWithGapsAndWithdrawnBeats) {
  bench.set(rogue::kStutter, 1);
  bench.play(1000, [&](Direction, std::size_t) {
    return bench.traffic.sound_frame(kPort, bench.traffic.frame_size());
  });
  EXPECT_TRUE(bench.matches_model());
}

TEST_F(Guard, DropsMessagesForARingThatIsNotTheInstances) {
  bench.card.open_ring({kRogueSlot, kRogue.id + 1}, 1, 100);
  bench.card.open_ring({kPassthroughSlot, kRogue.id}, 2, 100);
  bench.card.open_ring(kRogue, 3, 100);
  bench.card.credit(kRogue, 3, {.limit = 100, .close = true});
  for (const unsigned ring : {1, 2, 3, 4}) {
    bench.set(rogue::kRingId, ring);
    bench.send_both_ways(5);
  }
  EXPECT_TRUE(bench.matches_model());
  EXPECT_EQ(bench.counters()["slots.rogue.n2h.drops.ring_not_owned"], 20);
  EXPECT_EQ(bench.scoreboard.delivered(), 0);
}

TEST_F(Guard, DropsMessagesTowardTheNetworkOrBeyondTheCredit) {
  bench.card.open_ring(kRogue, 1, 12);
  bench.set(rogue::kRingId, 1);
  bench.send_both_ways(30);
  EXPECT_TRUE(bench.matches_model());
  Counters counters = bench.counters();
  EXPECT_EQ(counters["slots.rogue.n2h.emitted.ring"], 12);
  EXPECT_EQ(counters["slots.rogue.n2h.drops.ring_no_credit"], 18);
  EXPECT_EQ(counters["slots.rogue.h2n.drops.ring_not_owned"], 30);
}

TEST_F(Guard, DropsDatagramsThatCouldPassForRoce) {
  for (const std::uint32_t port : {4790, 4791, 4792}) {
    bench.set(rogue::kPort, port);
    bench.send_both_ways(10);
  }
  EXPECT_TRUE(bench.matches_model());
  Counters counters = bench.counters();
  EXPECT_EQ(counters["slots.rogue.n2h.drops.roce_port"], 10);
  EXPECT_EQ(counters["slots.rogue.h2n.drops.roce_port"], 10);
}

// The rogue fills the unused bytes of its last beat too, and none of them may reach the wire.
TEST_F(Guard, MeasuresEachPacketItself) {
  bench.card.open_ring(kRogue, 1, 1000);
  for (const unsigned ring : {0, 1}) {
    bench.set(rogue::kRingId, ring);
    for (const std::uint32_t length :
         {1, 2, 3, 17, 63, 64, 65, 1024, 1025, 8972, 8973, 8976, 8977, 40000, 65536 + 10, 5}) {
      bench.set(rogue::kLength, length);
      bench.play(2, [&](Direction, std::size_t number) {
        Datagram datagram = bench.traffic.datagram(kPort, 30);
        if (number == 1) datagram.tag = 9;
        return encode(datagram);
      });
      bench.run(3 * beats_in(length));
    }
  }
  EXPECT_TRUE(bench.matches_model());
  EXPECT_EQ(bench.counters()["slots.rogue.n2h.drops.too_long"], 8 + 14);
}

TEST_F(Guard, AnswersAnInstanceWithoutMemoryWithErrors) {
  EXPECT_EQ(bench.card.access(Gateway::of(kRogue), rogue::kDram).status, hw::gateway::kFailed);
  EXPECT_EQ(bench.card.access(Gateway::of(kRogue), rogue::kDram, 1).status, hw::gateway::kFailed);
  EXPECT_EQ(bench.counters()["slots.rogue.dram_errors"], 2);
}

TEST(BusyRegister, IsWaitedForUpToTheTimeout) {
  using namespace hw::gateway;
  RogueBench bench;
  for (const std::uint32_t cycles :
       {0U, 1U, 200U, kTimeoutCycles - 1, kTimeoutCycles, 0xffffffffU, 5U}) {
    bench.set(rogue::kBusyCycles, cycles);
    const Cycle start = bench.cycle();
    const Reply reply = bench.card.access(Gateway::of(kRogue), rogue::kSlow);
    EXPECT_EQ(reply.status, cycles < kTimeoutCycles ? kOk : kTimedOut) << cycles;
    EXPECT_EQ(reply.data, cycles < kTimeoutCycles ? cycles : 0xffffffff);
    EXPECT_LT(bench.cycle() - start, kTimeoutCycles + 100);
  }
}

TEST(BusyRegister, HoldsUpNoOtherGatewayAndNoPacket) {
  using namespace hw::gateway;
  RogueBench bench;
  bench.set(rogue::kBusyCycles, 3900);
  const std::uint32_t base = Gateway::of(kRogue).base();
  bench.card.write(base + kCommand, rogue::kSlow | kCommandGo.encode(1));

  EXPECT_EQ(bench.card.read(Gateway::of({kThresholdSlot}), hw::threshold::kMin), 0xffffffff);
  for (int i = 0; i < 20; ++i)
    bench.offer(kDirections[i % 2], bench.traffic.plain_frame(kPort, 300));
  bench.run(2000);
  EXPECT_EQ(bench.scoreboard.delivered(), 20);
  // The request must stand still, whatever software does meanwhile.
  bench.card.write(base + kCommand, rogue::kDram | kCommandGo.encode(1));
  bench.card.write(base + kDataIn, 1);
  EXPECT_EQ(bench.card.read(base + kDataIn), 3900);
  EXPECT_EQ(bench.card.read(base + kDone), 0);

  bench.run(kTimeoutCycles);
  EXPECT_EQ(bench.card.read(base + kDone), 1);
  EXPECT_EQ(bench.card.read(base + kDataOut), 3900);
}

TEST(Timer, WakesAnIkernelInTheVeryCycleAndCostsNothingUntilThen) {
  for (const std::uint32_t pause : {1, 2, 3, 500, 1'000'000'000}) {
    RogueBench bench;
    bench.set(rogue::kPause, pause);
    const std::uint64_t evaluated = bench.bridge.cycles_evaluated();
    for (int i = 0; i < 10; ++i) bench.offer(kToHost, bench.traffic.plain_frame(kPort, 60));
    bench.run(Cycle{pause} * 10 + 100);
    ASSERT_LT(bench.bridge.cycles_evaluated() - evaluated, 300);
    ASSERT_EQ(bench.bridge.next_timer(), fpga::kNever);

    EXPECT_TRUE(bench.matches_model());
    EXPECT_EQ(idle_cycles(bench.sinks[kToHost].transfers()), Cycle{pause} * 9);
    EXPECT_EQ(bench.counters()["slots.rogue.woke"], 10);
  }
}

}  // namespace
}  // namespace nicasim::kit
