#include <map>

#include "sim/kit/bench.h"

namespace nicasim::kit {
namespace {

namespace reg = hw::pktgen;

constexpr unsigned kClasses = kBypassClass;
constexpr std::size_t kLongestTemplate = kHeaderBytes + 2048;
constexpr std::uint32_t kEndless = ~0U;

// Instance n has the port kPort + n.
class Pktgen : public Bench {
 public:
  explicit Pktgen(const BenchConfig& config = {}) : Bench(alone(config)), traffic(config.seed) {
    card.enable();
  }

  static Gateway gateway(unsigned id) { return Gateway::of({0, id}); }

  std::uint16_t port_of(unsigned id) {
    if (!std::exchange(attached_[id], true)) card.attach(kPort + id, Instance{0, id});
    return kPort + id;
  }

  std::uint32_t send(unsigned id, std::size_t frame_bytes) {
    return offer(kToNet, traffic.plain_frame(port_of(id), frame_bytes));
  }

  // The model, which has no congestion, is not told.
  void flood(unsigned id, std::size_t frame_bytes) {
    card.exchange(gateway(id), reg::kBurstSize, kEndless);
    floods_[send(id, frame_bytes)] = {id, frame_bytes};
  }

  // Each flood's part of the bytes on the wire, once the queues have filled.
  std::map<unsigned, double> shares(Cycle cycles) {
    run(6000);
    const std::size_t first = sinks[kToNet].transfers().size();
    run(cycles);
    std::map<unsigned, double> bytes;
    double total = 0;
    for (const Transfer& beat : std::span(sinks[kToNet].transfers()).subspan(first)) {
      const auto [id, frame_bytes] = floods_.at(beat.id);
      const double part = 1.0 * (frame_bytes + kWireOverheadBytes) / beats_in(frame_bytes);
      bytes[id] += part;
      total += part;
    }
    for (auto& [id, share] : bytes) share /= total;
    return bytes;
  }

  Traffic traffic;

 private:
  static BenchConfig alone(BenchConfig config) {
    config.ikernels = {"pktgen"};
    return config;
  }

  std::map<unsigned, bool> attached_;
  std::map<std::uint32_t, std::pair<unsigned, std::size_t>> floods_;  // by packet id
};

class PktgenRandom : public testing::TestWithParam<int> {};

// Within a class the order depends on timing, so each round has one instance of each.
TEST_P(PktgenRandom, MatchesTheModel) {
  Pktgen bench({.gaps = 0.2 * GetParam(),
                .stalls = 0.35 * GetParam(),
                .seed = static_cast<std::uint64_t>(GetParam()),
                .skip_idle = GetParam() != 1,
                .power_up_seed = GetParam() + 1});
  Traffic& traffic = bench.traffic;
  for (int round = 0; round < 12; ++round) {
    std::vector<unsigned> ids;
    for (unsigned c = 0; c < kClasses; ++c) {
      const unsigned id = ids.emplace_back(8 * traffic.below(8) + (c == 0 && round % 2 ? 7 : c));
      if (traffic.one_in(8)) bench.card.write(Pktgen::gateway(id), hw::gateway::kClearAddress, 0);
      if (traffic.one_in(4)) {
        bench.card.write(Pktgen::gateway(id), reg::kQuantum, traffic.between(1, 47));
      }
      bench.card.write(Pktgen::gateway(id), reg::kBurstSize, traffic.below(1 << traffic.below(7)));
      bench.port_of(id);
    }
    if (round % 4 == 3) bench.block_outputs(3000);
    for (const unsigned id : ids) {
      const std::size_t size = traffic.between(kHeaderBytes, traffic.one_in(2) ? 200 : 2400);
      bench.offer(kToNet, traffic.sound_frame(bench.port_of(id), size));
      bench.offer(kToHost, traffic.sound_frame(bench.port_of(id), size));
    }
    for (int i = 0; i < 40; ++i) bench.card.read(Pktgen::gateway(ids[i % kClasses]), reg::kSent);
    bench.drain();
    for (const unsigned id : ids) ASSERT_TRUE(bench.registers_match({0, id}));
  }
  EXPECT_TRUE(bench.matches_model());
  EXPECT_GT(bench.counters().at("slots.pktgen.copies"), 300);
}

INSTANTIATE_TEST_SUITE_P(, PktgenRandom, testing::Values(0, 1, 2));

TEST(PktgenTemplates, HaveAnySizeUpToTheLimitAndStayApart) {
  Pktgen bench;
  const std::vector<std::size_t> payloads{0, 1, 22, 23, 64, 65, 128, 2048, 2049, 8976};
  for (unsigned id = 0; id < payloads.size(); ++id) {
    // Downwards, so that a template which overran its place would spoil the last one.
    const unsigned instance = 20 - id;
    bench.card.write(Pktgen::gateway(instance), reg::kBurstSize, 2);
    bench.send(instance, kHeaderBytes + payloads[id]);
    bench.drain();
  }
  for (unsigned id = 0; id < payloads.size(); ++id) {
    const Reply reply = bench.card.access(Pktgen::gateway(20 - id), reg::kRemaining, 1);
    EXPECT_EQ(reply.status == hw::gateway::kOk, payloads[id] <= 2048);
    bench.drain();
  }
  EXPECT_TRUE(bench.matches_model());
  EXPECT_EQ(bench.counters().at("slots.pktgen.too_long_to_repeat"), 2);
  EXPECT_EQ(bench.counters().at("slots.pktgen.copies"), 8 * 3);
}

TEST(PktgenTemplates, ANewOneReplacesTheBurstInProgress) {
  Pktgen bench;
  bench.flood(1, kLongestTemplate);
  bench.run(1000);
  bench.card.exchange(Pktgen::gateway(1), reg::kBurstSize, 5);
  const std::uint32_t second = bench.send(1, 60);
  bench.drain();

  const auto& beats = bench.sinks[kToNet].transfers();
  const auto first_new = std::ranges::find(beats, second, &Transfer::id);
  EXPECT_EQ(std::ranges::count(beats, second, &Transfer::id), 6);
  EXPECT_EQ(beats.end() - first_new, 6);
  EXPECT_EQ((first_new - beats.begin()) % beats_in(kLongestTemplate), 0);
}

TEST(PktgenTemplates, DoNotOutliveTheirOwner) {
  Pktgen bench;
  bench.flood(9, 1500);
  bench.run(1000);
  bench.card.write(Pktgen::gateway(9), hw::gateway::kClearAddress, 0);
  bench.drain();
  const std::size_t beats = bench.sinks[kToNet].transfers().size();

  EXPECT_EQ(bench.card.access(Pktgen::gateway(9), reg::kRemaining, 1).status, hw::gateway::kFailed);
  bench.drain();
  EXPECT_EQ(bench.sinks[kToNet].transfers().size(), beats);
  EXPECT_TRUE(bench.registers_match({0, 9}));
}

TEST(PktgenRegisters, StopABurstWhileTheLinkIsBlocked) {
  Pktgen bench;
  bench.block_outputs(20'000);
  bench.flood(2, 60);
  bench.run(5000);
  bench.card.write(Pktgen::gateway(2), reg::kRemaining, 0);
  const std::uint32_t sent = bench.card.read(Pktgen::gateway(2), reg::kSent);
  bench.drain();
  EXPECT_EQ(bench.sinks[kToNet].transfers().size(), sent);
  EXPECT_LT(sent, 300) << "it waits once its class is congested";
}

TEST(PktgenRegisters, DoNotLetAnInstanceLengthenItsTurn) {
  Pktgen bench;
  for (const auto& [address, value] : {std::pair{reg::kQuantum, 0},
                                       {reg::kQuantum, 48},
                                       {reg::kQuantum, 65},
                                       {reg::kDeficit, 1}}) {
    EXPECT_EQ(bench.card.access(Pktgen::gateway(3), address, value).status, hw::gateway::kFailed);
  }
  EXPECT_EQ(bench.card.read(Pktgen::gateway(3), reg::kQuantum), 47);
}

TEST(PktgenRegisters, ThatAreNotDescribedCannotBeRead) {
  EXPECT_EQ(Pktgen().card.access(Pktgen::gateway(3), 0x99).status, hw::gateway::kFailed);
}

TEST(PktgenSharing, ClassesGetTheirWeightsAndSplitThemEvenly) {
  Pktgen bench({.stalls = 0.6});
  bench.card.write(Gateway::arbiter(kToNet), hw::arbiter::kQuantum + 2 * 1,
                   2 * hw::arbiter::kDefaultQuantum);
  // Class 0 has four instances, class 1 two, and class 2 one.
  const std::map<unsigned, std::size_t> sizes{{0, 60}, {7, 65},   {8, 700}, {63, kLongestTemplate},
                                              {1, 60}, {9, 1514}, {2, 300}};
  for (const auto& [id, size] : sizes) bench.flood(id, size);

  const auto shares = bench.shares(120'000);
  for (const unsigned id : {0, 7, 8, 63}) EXPECT_NEAR(shares.at(id) * 16, 1, 0.04) << id;
  for (const unsigned id : {1, 9, 2}) EXPECT_NEAR(shares.at(id) * 4, 1, 0.02) << id;
}

TEST(PktgenSharing, AShorterQuantumGivesWay) {
  Pktgen bench({.stalls = 0.6});
  bench.card.write(Pktgen::gateway(3), reg::kQuantum, 10);
  bench.card.write(Pktgen::gateway(11), reg::kQuantum, 30);
  bench.flood(3, 200);
  bench.flood(11, 500);
  EXPECT_NEAR(bench.shares(30'000).at(3), 0.25, 0.005);
}

}  // namespace
}  // namespace nicasim::kit
