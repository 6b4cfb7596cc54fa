// The cms ikernel against its model, and against what a sketch must do whatever its model says.

#include <algorithm>
#include <map>

#include "sim/kit/bench.h"

namespace nicasim::kit {
namespace {

namespace cms = hw::cms;

using Pair = std::pair<std::uint32_t, std::uint32_t>;  // a value and its count
constexpr std::size_t kPlaces = 256;
constexpr std::size_t kValueAt = 14;

class CmsBench : public Bench {
 public:
  explicit CmsBench(BenchConfig config = {}) : Bench((config.ikernels = {"cms"}, config)) {
    card.enable();
  }

  static Gateway gateway(unsigned id) { return Gateway::of({0, id}); }

  void open(unsigned id) {
    card.attach(kPort + id, Instance{0, id});
    for (std::uint32_t address = cms::kA0; address <= cms::kB2; ++address) {
      card.write(gateway(id), address, traffic.word());
    }
  }

  Bytes frame(unsigned id, std::uint32_t value, std::size_t payload_bytes = kValueAt + 4) {
    Datagram datagram = traffic.datagram(kPort + id, kValueAt);
    append_number(datagram.payload, value, 4);
    datagram.payload.resize(payload_bytes, 0xa5);
    return encode(datagram);
  }

  // Reads the next word in the model too.
  std::uint32_t next(unsigned id) {
    const std::uint32_t word = card.exchange(gateway(id), cms::kNext).data;
    EXPECT_EQ(word, reference.ikernel_register({0, id}, cms::kNext));
    return word;
  }

  std::vector<Pair> read(unsigned id, std::size_t pairs = kPlaces) {
    std::vector<Pair> list(pairs);
    for (auto& [value, count] : list) {
      value = next(id);
      count = next(id);
    }
    return list;
  }

  void start(unsigned id) { card.write(gateway(id), cms::kReadOut, 0); }

  Traffic traffic{1};
};

TEST(Cms, MatchesItsModelUnderRandomTraffic) {
  CmsBench bench({.gaps = 0.2, .stalls = 0.4});
  Traffic& random = bench.traffic;
  constexpr std::array kIds{0U, 37U, 63U};
  for (const unsigned id : kIds) bench.open(id);
  // This one goes back to the default hash functions.
  bench.card.write(bench.gateway(37), hw::gateway::kClearAddress, 0);

  // A few values are frequent, and more are rare than a list holds.
  bench.play(4000, [&](Direction, std::size_t) {
    const std::uint32_t value = 0x9e3779b1 * random.below(std::size_t{2} << random.below(12));
    return bench.frame(kIds[random.below(kIds.size())], value,
                       random.one_in(8) ? random.below(200) : kValueAt + 4);
  });
  EXPECT_TRUE(bench.matches_model());
  for (const unsigned id : {37, 63}) {
    bench.start(id);
    const std::vector<Pair> list = bench.read(id);
    EXPECT_NE(list.front().second, 0) << "the list should have overflowed";
    EXPECT_TRUE(std::ranges::is_sorted(list, {}, &Pair::second));
  }
}

TEST(Cms, CountsTheSmallestFramesAtLineRate) {
  CmsBench bench;
  bench.open(1);
  std::map<std::uint32_t, std::uint32_t> truth;
  bench.offer_at_line_rate(kToHost, 20'000, [&](std::size_t) {
    const std::uint32_t value = bench.traffic.below(1 + bench.traffic.below(8));
    ++truth[value];
    return bench.frame(1, value);
  });
  bench.drain();
  EXPECT_EQ(bench.card.read(bench.gateway(1), cms::kPackets), 20'000);

  bench.start(1);
  std::vector<Pair> expected(kPlaces - truth.size());
  expected.insert(expected.end(), truth.rbegin(), truth.rend());
  EXPECT_EQ(bench.read(1), expected);
}

TEST(Cms, AReadOutMissesNoPacketAndClearingLeavesNothing) {
  CmsBench bench;
  const auto send = [&](unsigned id, std::uint32_t value, std::size_t times) {
    bench.play(kToHost, times, [&](std::size_t) { return bench.frame(id, value); });
  };
  const auto fails = [&](unsigned id, std::uint32_t address) {
    return bench.card.access(bench.gateway(id), address).status == hw::gateway::kFailed;
  };
  for (const unsigned id : {2, 3}) bench.open(id);
  EXPECT_EQ(bench.card.read(bench.gateway(2), cms::kK), kPlaces);
  EXPECT_TRUE(fails(2, cms::kNext));
  EXPECT_TRUE(fails(2, cms::kA0));

  send(2, 7, 5);
  bench.start(2);
  bench.read(2, 100);
  EXPECT_TRUE(fails(3, cms::kNext));
  send(2, 7, 4);
  send(3, 7, 1);
  EXPECT_EQ(bench.read(2, kPlaces - 100).back(), Pair(7, 5));
  EXPECT_TRUE(fails(2, cms::kNext));
  bench.start(2);
  EXPECT_EQ(bench.read(2).back(), Pair(7, 9));

  send(3, 8, 3);
  bench.start(3);
  send(3, 9, 3);
  bench.card.write(bench.gateway(3), hw::gateway::kClearAddress, 0);
  EXPECT_TRUE(fails(3, cms::kNext));
  send(3, 8, 1);
  send(3, 6, 1);
  EXPECT_EQ(bench.card.read(bench.gateway(3), cms::kPackets), 2);
  bench.start(3);
  const std::vector<Pair> list = bench.read(3);
  EXPECT_EQ(std::vector(list.end() - 3, list.end()), (std::vector<Pair>{{0, 0}, {6, 1}, {8, 1}}));
}

}  // namespace
}  // namespace nicasim::kit
