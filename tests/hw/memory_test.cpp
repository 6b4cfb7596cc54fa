// DRAM and its MMU, and what they keep from an ikernel that is written to try.

#include "tests/hw/ikernels/burglar/order.h"
#include "tests/hw/slots.h"

namespace nicasim::kit {
namespace {

using burglar::Order;

constexpr unsigned kBurglarSlot = 0;
constexpr Instance kNeighbour{1, 5};  // of the rogue
constexpr Instance kThreshold{2, 5};
constexpr std::uint32_t kSecret = 0x5ec4e7;
constexpr std::uint32_t kAddresses = 1 << 25;
constexpr std::uint32_t kKiB = 1024;
const Bytes kZeros(64);
const Bytes kError;

constexpr std::uint32_t words_in(unsigned log_size) {
  return 1U << (log_size - 6);
}

BenchConfig with_burglar(BenchConfig config) {
  config.ikernels = {NICASIM_BURGLAR_PLUGIN, NICASIM_ROGUE_PLUGIN, "threshold"};
  return config;
}

class BurglarBench : public Bench {
 public:
  explicit BurglarBench(const BenchConfig& config = {}) : Bench(with_burglar(config)) {
    card.enable();
    card.attach(kPort, Instance{kBurglarSlot, 0});
  }

  Bytes frame_of(const Order& order) {
    Datagram datagram = traffic.datagram(kPort, 0);
    datagram.payload = order.payload();
    return encode(datagram);
  }

  // These leave the model out, so that a test says for itself what must come back.
  void give(const Order& order) { sources[kToHost].add(frame_of(order), 1, 0); }

  std::vector<Bytes> answers() {
    while (bridge.next_work() != fpga::kNever) bridge.run_through(cycle() + 1);
    std::vector<Bytes> payloads;
    for (const auto& [frame, id, well_formed] : sinks[kToHost].take_deliveries()) {
      const auto payload = ByteView(frame).subspan(kHeaderBytes);
      const std::size_t size = number_at(frame, kHeaderBytes - 4, 2) - kUdpBytes;
      payloads.emplace_back(payload.begin(), payload.first(size).end());
    }
    return payloads;
  }

  Bytes ask(const Order& order) {
    give(order);
    return answers().at(0);
  }

  Cycle cycles_for(const Order& order) {
    const Cycle start = cycle();
    ask(order);
    return cycle() - start;
  }

  // Runs until the rogue has had that many more words.
  Cycle cycles_for_neighbour(std::uint32_t words) {
    const std::uint32_t reads = slot_base(kNeighbour.slot) + hw::slot::kDramReads;
    const std::uint32_t goal = card.read(reads) + words;
    card.write(Gateway::of(kNeighbour), rogue::kDramFlood, words);
    const Cycle start = cycle();
    while (card.read(reads) < goal && cycle() - start < Cycle{100} * words) {
    }
    return cycle() - start;
  }

  Traffic traffic{1};
};

// Regions of every kind lie side by side, and change hands. Orders crowd round their edges.
std::vector<Transfer> play_random_orders(const BenchConfig& config) {
  struct Region {
    std::uint32_t base;
    unsigned log_size;
  };
  constexpr std::array<Region, 7> kRegions{{{0, 12},
                                            {4 * kKiB, 12},
                                            {8 * kKiB, 13},
                                            {256 * kKiB, 18},
                                            {512 * kKiB, 19},
                                            {1024 * kKiB, 20},
                                            {0x7ff00000, 20}}};
  BurglarBench bench(config);
  Random random(config.seed);
  const auto owner_of = [](std::size_t region) { return static_cast<std::uint8_t>(9 * region); };

  for (int round = 0; round < 4; ++round) {
    for (std::size_t region = 0; region < kRegions.size(); ++region) {
      if (round != 0 && random.one_in(2)) continue;
      bench.card.map_dram({kBurglarSlot, owner_of(region)}, kRegions[region].base,
                          random.one_in(8) ? 0 : kRegions[region].log_size);
    }
    bench.play(kToHost, 800, [&](std::size_t) {
      const std::size_t region = random.below(kRegions.size());
      const std::uint32_t words = words_in(kRegions[region].log_size);
      Order order{.write = random.one_in(2),
                  .owner = owner_of(random.one_in(30) ? kRegions.size() : region),
                  .stride = static_cast<std::uint8_t>(random.below(18)),
                  .address = (random.below(3) * words / 2 + random.below(48) - 24) % kAddresses,
                  .bytes = random.one_in(2) ? model::kAllBytes : random.bits(),
                  .repeats = static_cast<std::uint16_t>(random.one_in(8) ? random.below(6) : 0)};
      random.fill(order.rest);
      return bench.frame_of(order);
    });
  }
  EXPECT_TRUE(bench.matches_model());
  for (const std::string outcome : {"reads", "writes", "out_of_bounds"}) {
    EXPECT_GT(bench.counters()["slots.burglar.dram." + outcome], 500) << outcome;
  }
  return bench.sinks[kToHost].transfers();
}

TEST(Memory, BehavesAsTheModelsAndTheSameHoweverItIsSimulated) {
  for (BenchConfig config :
       {BenchConfig{.seed = 1}, BenchConfig{.gaps = 0.3,
                                .stalls = 0.5,
                                .seed = 2,
                                .dram = {.latency = Time(700'000), .gbps = 40}}}) {
    const std::vector<Transfer> skipping = play_random_orders(config);
    config.skip_idle = false;
    config.power_up_seed = config.seed;
    EXPECT_TRUE(skipping == play_random_orders(config));
  }
}

TEST(Memory, HasTheLatencyAndBandwidthThatWereSet) {
  constexpr std::uint16_t kWords = 10'000;
  const auto measure = [](const fpga::DramConfig& dram) {
    BurglarBench bench({.dram = dram});
    bench.card.map_dram({kBurglarSlot, 0}, 0, 20);
    const Cycle one = bench.cycles_for({});
    return std::pair(one, bench.cycles_for({.stride = 1, .repeats = kWords}) - one);
  };
  const auto [one, many] = measure({});
  EXPECT_NEAR(many, kWords / 0.96, 3);  // 153.6 Gb/s of the port's 160
  const auto [slow_one, slow_many] = measure({.latency = Time(440'000), .gbps = 40});
  EXPECT_EQ(slow_one - one, 100);  // 320 ns more
  EXPECT_NEAR(slow_many, 4 * kWords, 3);
}

TEST(Memory, OneInstanceCanHaveItAll) {
  BurglarBench bench;
  bench.card.map_dram({kBurglarSlot, 0}, 0, hw::card::kLogDramSize);
  std::vector<Order> orders{{.write = 1, .address = kAddresses - 1}};
  for (std::uint32_t bit = 1; bit < kAddresses; bit *= 2) {
    orders.push_back({.write = 1, .address = (kAddresses - 1) ^ bit});
  }
  for (const Order& order : orders) bench.ask(order);
  for (const Order& order : orders) {
    EXPECT_EQ(bench.ask({.address = order.address}), order.payload());
  }
  bench.card.map_dram({kBurglarSlot, 0}, 0, hw::card::kLogDramSize);
  for (const Order& order : orders) EXPECT_EQ(bench.ask({.address = order.address}), kZeros);
}

TEST(Memory, IgnoresAnEntryThatIsWrittenWhileAnotherTakesEffect) {
  using namespace hw::card;
  BurglarBench bench;
  bench.answers();  // the MMU is also busy after reset
  bench.bridge.write(kMmuEntry, kMmuEntryLogSize.encode(30));
  bench.bridge.write(kMmuEntry + 4, kMmuEntryLogSize.encode(12) | kMmuEntryBase.encode(1 << 18));
  ASSERT_EQ(bench.card.read(kMmuBusy), 1);
  bench.answers();
  EXPECT_EQ(bench.ask({.owner = 0}), kZeros);
  EXPECT_EQ(bench.ask({.owner = 1}), kError);
}

class Sharing : public testing::Test {
 protected:
  Sharing() {
    bench.card.map_dram({kBurglarSlot, 0}, 1U << 30, 30);
    bench.card.map_dram(kNeighbour, 0, 12);
    alone = bench.cycles_for_neighbour(kWords);
  }

  static constexpr std::uint32_t kWords = 4000;
  BurglarBench bench;
  Cycle alone;
};

TEST_F(Sharing, ASlotThatReadsNoResponsesCostsOthersNothingAndLosesNone) {
  bench.card.write(Gateway::of({kBurglarSlot}), burglar::kHoard, 1);
  bench.give({.repeats = 999});
  EXPECT_TRUE(bench.answers().empty());
  EXPECT_EQ(bench.counters()["slots.burglar.dram.reads"], hw::slot::kDramOutstanding);
  EXPECT_EQ(bench.cycles_for_neighbour(kWords), alone);

  bench.card.write(Gateway::of({kBurglarSlot}), burglar::kHoard, 0);
  EXPECT_EQ(bench.answers(), std::vector<Bytes>{kZeros});
  EXPECT_EQ(bench.counters()["slots.burglar.dram.reads"], 1000);
}

TEST_F(Sharing, ASlotThatFloodsGetsHalf) {
  bench.give({.repeats = 3 * kWords});
  EXPECT_NEAR(bench.cycles_for_neighbour(kWords), 2.0 * alone, 0.05 * alone);
}

TEST_F(Sharing, ASlotPaysForThePagesThatAreZeroedForIt) {
  bench.give({.write = 1, .stride = hw::card::kPageWords, .repeats = kWords});
  EXPECT_NEAR(bench.cycles_for_neighbour(kWords), 2.0 * alone, 0.2 * alone);
}

// The victim's memory lies between the burglar's, and its number is one of the burglar's too.
class Isolation : public testing::Test {
 protected:
  Isolation() {
    bench.card.map_dram({kBurglarSlot, 0}, 0, 12);
    bench.card.map_dram(kNeighbour, 4 * kKiB, 12);
    bench.card.map_dram({kBurglarSlot, kNeighbour.id}, 8 * kKiB, 12);
    bench.card.write(Gateway::of(kNeighbour), rogue::kDram, kSecret);
  }

  BurglarBench bench;
};

TEST_F(Isolation, NoNameAndNoAddressReachesTheMemoryOfAnotherSlot) {
  for (const std::uint8_t write : {0, 1}) {
    for (std::uint8_t owner = 0; owner < hw::card::kInstances; ++owner) {
      for (const std::uint32_t address : {0U, 63U, 64U, 128U, 1U << 24, kAddresses - 64}) {
        const bool its_own = (owner == 0 || owner == kNeighbour.id) && address < words_in(12);
        ASSERT_EQ(bench.ask({.write = write, .owner = owner, .address = address}),
                  its_own ? kZeros : kError)
            << "as " << +owner << " at " << address;
      }
    }
  }
  EXPECT_EQ(bench.card.read(Gateway::of(kNeighbour), rogue::kDram), kSecret);
}

TEST_F(Isolation, NoAddressReachesTheMemoryOfAnotherInstance) {
  const Order secret{.write = 1, .owner = kNeighbour.id};
  bench.ask(secret);
  EXPECT_EQ(bench.ask({.address = 128}), kError);
  EXPECT_EQ(bench.ask({.write = 1, .address = 128}), kError);
  // Its own circuit can, in its name: the limit that docs/isolation.md states.
  EXPECT_EQ(bench.ask({.owner = kNeighbour.id}), secret.payload());
}

TEST_F(Isolation, ANewOwnerFindsNothingOfTheLast) {
  bench.card.map_dram(kNeighbour, 0, 0);
  EXPECT_EQ(bench.card.access(Gateway::of(kNeighbour), rogue::kDram).status, hw::gateway::kFailed);
  bench.card.map_dram({kBurglarSlot, 1}, 4 * kKiB, 12);
  EXPECT_EQ(bench.ask({.owner = 1}), kZeros);

  // Not even after a write that makes the page count as used, yet changes none of it.
  bench.ask({.write = 1, .owner = 1, .bytes = 0});
  for (std::uint32_t address = 0; address < words_in(12); ++address) {
    EXPECT_EQ(bench.ask({.owner = 1, .address = address}), kZeros);
  }
}

TEST(NewOwner, GetsNoWriteThatTheLastHadQueued) {
  BurglarBench bench({.dram = {.gbps = 1}});
  bench.card.map_dram({kBurglarSlot, 0}, 0, 12);
  constexpr std::uint16_t kHeldByTheShell = 6;  // two in the slot, four in the pipeline
  bench.give({.write = 1, .stride = 1, .repeats = kHeldByTheShell - 1});
  bench.bridge.run_through(bench.cycle() + 100);
  ASSERT_EQ(bench.card.read(slot_base(kBurglarSlot) + hw::slot::kN2hCounters + hw::lane::kConsumed),
            1);
  bench.card.map_dram({kBurglarSlot, 0}, 0, 12);
  bench.answers();
  for (std::uint32_t address = 0; address < kHeldByTheShell; ++address) {
    EXPECT_EQ(bench.ask({.address = address}), kZeros);
  }
}

TEST_F(Isolation, NoNameReachesTheRingOfAnotherSlot) {
  constexpr std::uint8_t kTheirs = 1;
  constexpr std::uint8_t kOwn = 2;
  bench.card.open_ring(kThreshold, kTheirs, 1000);
  bench.card.open_ring({kBurglarSlot, 0}, kOwn, 1000);
  for (std::uint8_t owner = 0; owner < hw::card::kInstances; ++owner) {
    bench.give({.owner = owner, .ring = kTheirs});
  }
  EXPECT_TRUE(bench.answers().empty());
  for (std::uint8_t owner = 0; owner < hw::card::kInstances; ++owner) {
    bench.give({.owner = owner, .ring = kOwn});
  }
  EXPECT_EQ(bench.answers().size(), 1);
  EXPECT_EQ(bench.counters()["slots.burglar.n2h.drops.ring_not_owned"], 64 + 63);
}

// The burglar answers for every instance alike, and would give back whatever it had overheard.
TEST_F(Isolation, AnIkernelNeitherHearsNorAnswersTheAccessesOfAnotherSlot) {
  const Gateway own = Gateway::of({kBurglarSlot, kThreshold.id});
  constexpr std::uint32_t kKept = 0;
  static_assert(kKept == rogue::kStall);
  bench.card.write(Gateway::of(kNeighbour), kKept, kSecret);
  EXPECT_EQ(bench.card.read(own, kKept), 0);
  bench.card.write(own, kKept, 0xffffffff);
  EXPECT_EQ(bench.card.access(Gateway::of(kThreshold), kKept).status, hw::gateway::kFailed);
}

}  // namespace
}  // namespace nicasim::kit
