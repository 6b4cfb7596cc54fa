#include <set>

#include "tests/hw/slots.h"

namespace nicasim::kit {
namespace {

constexpr std::uint32_t kEveryField = 0xf;

FlowKey random_key(Random& random) {
  return {random.word(), random.word(), random.between(5000, 65535), random.between(5000, 65535)};
}

// How many of the keys, up to 512, an empty table takes before it refuses one.
std::size_t accepted(const std::function<FlowKey(std::uint32_t)>& key_for) {
  Bench bench({.ikernels = {"echo"}});
  std::uint32_t count = 0;
  while (count < 512 && bench.card.insert(kToHost, key_for(count)) != 0) ++count;
  return count;
}

TEST(EmptyFlowTable, Takes512RandomFlows) {
  Random random(1);
  for (int fill = 0; fill < 10; ++fill) {
    EXPECT_EQ(accepted([&](std::uint32_t) { return random_key(random); }), 512);
  }
}

TEST(EmptyFlowTable, Takes512RandomPortsOfOneAddress) {
  Random random(1);
  for (int fill = 0; fill < 40; ++fill) {
    const std::uint32_t ip = random.word();
    std::set<std::uint32_t> used;
    const auto fresh_key = [&](std::uint32_t) {
      std::uint32_t port = random.below(1 << 16);
      while (!used.insert(port).second) port = random.below(1 << 16);
      return fill % 2 == 0 ? FlowKey{0, ip, 0, port} : FlowKey{ip, 0, port, 0};
    };
    EXPECT_EQ(accepted(fresh_key), 512) << "fill " << fill;
  }
}

TEST(EmptyFlowTable, Takes512SequentialFlows) {
  const auto expect_fill = [&](std::uint32_t FlowKey::*field, std::uint32_t step) {
    const auto key_for = [&](std::uint32_t number) {
      FlowKey key{0xc0000202, 0xc0000201, 1000, 1024};
      key.*field += number * step;
      return key;
    };
    EXPECT_EQ(accepted(key_for), 512) << "in steps of " << step;
  };
  for (const auto port : {&FlowKey::source_port, &FlowKey::destination_port}) {
    for (const std::uint32_t step : {1, 2, 4, 10, 16, 64, 87, 100}) expect_fill(port, step);
  }
  for (const auto ip : {&FlowKey::source_ip, &FlowKey::destination_ip}) {
    for (const std::uint32_t step : {1, 4, 1 << 8, 1 << 10, 1 << 12, 1 << 16})
      expect_fill(ip, step);
  }
}

class FlowTable : public testing::Test {
 protected:
  Bytes frame_for(FlowKey key) {
    Datagram datagram = traffic.datagram(key.destination_port, 8);
    datagram.source.ip = key.source_ip;
    datagram.source.port = key.source_port;
    datagram.destination.ip = key.destination_ip;
    return encode(datagram);
  }

  FlowRule random_rule() { return {.instance = {traffic.below(kEchoSlot), traffic.below(64)}}; }

  Bench bench;
  Card& card = bench.card;
  Traffic traffic{1};
};

TEST_F(FlowTable, RefusesWhenFullAndKeepsWhatItHas) {
  card.enable(kEveryField);
  std::vector<FlowKey> keys;
  std::set<std::uint32_t> ids;
  std::optional<std::size_t> first_refusal;
  FlowKey refused;
  while (keys.size() < 2 * hw::card::kFlows) {
    keys.push_back(random_key(traffic));
    if (const std::uint32_t id = card.insert(kToHost, keys.back(), random_rule())) {
      EXPECT_TRUE(ids.insert(id).second) << "flow id " << id << " was given out twice";
    } else {
      first_refusal = first_refusal.value_or(ids.size());
      refused = keys.back();
      EXPECT_FALSE(card.remove(kToHost, refused));  // which also tells the model
    }
  }
  // With an ideal hash, 99 fills in 100 get past 800 flows.
  EXPECT_GT(first_refusal.value_or(0), 800);
  ASSERT_EQ(ids.size(), hw::card::kFlows);
  EXPECT_EQ(*ids.rbegin(), hw::card::kFlows);

  bench.play(keys.size(), [&](Direction, std::size_t number) { return frame_for(keys[number]); });
  EXPECT_TRUE(bench.matches_model());
  for (std::size_t i = 0; i < hw::card::kFlows / 2; ++i) EXPECT_TRUE(card.remove(kToHost, keys[i]));
  EXPECT_NE(card.insert(kToHost, refused), 0);
}

TEST_F(FlowTable, FollowsInsertsAndRemovals) {
  card.enable(kEveryField);
  std::vector<FlowKey> keys(400);
  for (FlowKey& key : keys) key = random_key(traffic);
  std::array<std::set<FlowKey>, 2> present;

  for (int round = 0; round < 4; ++round) {
    for (int change = 0; change < 600; ++change) {
      const Direction direction = kDirections[traffic.below(2)];
      const FlowKey key = keys[traffic.below(keys.size())];
      if (traffic.one_in(3)) {
        ASSERT_EQ(card.remove(direction, key), present[direction].erase(key) == 1);
      } else {
        // A duplicate is refused, and leaves the first rule in force.
        ASSERT_EQ(card.insert(direction, key, random_rule()) != 0,
                  present[direction].insert(key).second);
      }
    }
    bench.play(keys.size(), [&](Direction, std::size_t number) { return frame_for(keys[number]); });
    EXPECT_TRUE(bench.matches_model());
  }
}

TEST_F(FlowTable, LooksAtEveryBitOfTheMaskedFieldsAndAtNoOther) {
  constexpr std::array kFields{&FlowKey::source_ip, &FlowKey::destination_ip, &FlowKey::source_port,
                               &FlowKey::destination_port};
  const FlowKey whole = random_key(traffic);
  std::vector<FlowKey> probes{whole};
  for (std::size_t field = 0; field < kFields.size(); ++field) {
    for (unsigned bit = 0; bit < (field < 2 ? 32 : 16); ++bit) {
      probes.emplace_back(whole).*kFields[field] ^= 1U << bit;
    }
  }

  for (std::uint32_t mask = 0; mask < 32; ++mask) {
    FlowKey key;
    for (std::size_t field = 0; field < kFields.size(); ++field) {
      if ((mask >> field & 1) != 0) key.*kFields[field] = whole.*kFields[field];
    }
    card.enable(mask);
    for (const Direction direction : kDirections) card.insert(direction, key, random_rule());
    bench.play(probes.size(),
               [&](Direction, std::size_t number) { return frame_for(probes[number]); });
    EXPECT_TRUE(bench.matches_model()) << "mask " << mask;
    for (const Direction direction : kDirections) EXPECT_TRUE(card.remove(direction, key));
  }
}

// Which way each frame goes is a matter of timing, but it must go exactly one.
TEST_F(FlowTable, MayChangeUnderAFrame) {
  constexpr std::size_t kFrames = 1000;
  card.enable();
  for (std::size_t i = 0; i < kFrames; ++i) {
    bench.offer(kToHost, traffic.plain_frame(kPort, traffic.between(60, 2000)));
  }
  while (!bench.sources[kToHost].empty()) {
    card.insert(kToHost, {.destination_port = kPort}, random_rule());
    card.write(hw::path::kEnable, traffic.below(2));
    bench.run(traffic.below(50));
    card.remove(kToHost, {.destination_port = kPort});
  }
  bench.drain();

  Counters counters = bench.counters();
  EXPECT_GT(counters["n2h.steered"], 0);
  EXPECT_GT(counters["n2h.bypass.no_flow"], 0);
  EXPECT_EQ(
      counters["n2h.steered"] + counters["n2h.bypass.no_flow"] + counters["n2h.bypass.disabled"],
      kFrames);
  const auto ids = [](const std::vector<Transfer>& transfers) {
    std::multiset<std::uint32_t> of_beats;
    for (const Transfer& transfer : transfers) of_beats.insert(transfer.id);
    return of_beats;
  };
  EXPECT_EQ(ids(bench.sinks[kToHost].transfers()), ids(bench.sources[kToHost].transfers()));
}

}  // namespace
}  // namespace nicasim::kit
