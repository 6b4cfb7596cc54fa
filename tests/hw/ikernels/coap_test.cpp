#include <map>

#include "sim/kit/bench.h"
#include "tests/hw/ikernels/coap/requests.h"

namespace nicasim::kit {
namespace {

namespace reg = hw::coap;

// Instance n has the port kPort + n.
class Coap : public Bench {
 public:
  explicit Coap(const BenchConfig& config = {}) : Bench(alone(config)), traffic(config.seed) {
    card.enable();
  }

  static Gateway gateway(unsigned id) { return Gateway::of({0, id}); }

  void set_key(unsigned id, const std::string& key) {
    const Bytes bytes(key.begin(), key.end());
    for (std::size_t word = 0; 4 * word < key.size(); ++word) {
      card.write(gateway(id), reg::kKey0 + word, number_at(bytes, 4 * word, 4));
    }
  }

  void open(unsigned id, const std::string& key) {
    set_key(id, key);
    card.attach(kPort + id, Instance{0, id});
  }

  void give_ring(unsigned id, unsigned ring, std::uint32_t credits) {
    card.open_ring({0, id}, ring, credits);
    card.write(gateway(id), reg::kRingId, ring);
  }

  Bytes frame(unsigned id, Bytes payload) {
    Datagram datagram = traffic.datagram(kPort + id, 0);
    datagram.payload = std::move(payload);
    if (traffic.one_in(4)) datagram.tag = 5;
    return encode(datagram);
  }

  Bytes signed_frame(unsigned id, const std::string& key, std::size_t claims_bytes = 30) {
    return frame(id, coap::request(coap::token(key, std::string(claims_bytes, 'c'))));
  }

  std::uint32_t read(unsigned id, std::uint32_t address) { return card.read(gateway(id), address); }

  // `deficit` tells of time, which the model does not have.
  void expect_registers_as_modelled(unsigned id) {
    for (const hw::Register& each : reg::kRegisters) {
      if (each.address == reg::kDeficit) continue;
      EXPECT_EQ(read(id, each.address), reference.ikernel_register({0, id}, each.address))
          << each.name << " of instance " << id;
    }
  }

  Traffic traffic;

 private:
  static BenchConfig alone(BenchConfig config) {
    config.ikernels = {"coap"};
    return config;
  }
};

class CoapRandom : public testing::TestWithParam<int> {};

TEST_P(CoapRandom, MatchesTheModel) {
  Coap bench({.gaps = 0.2 * GetParam(),
              .stalls = 0.4 * GetParam(),
              .seed = static_cast<std::uint64_t>(GetParam()),
              .skip_idle = GetParam() != 1,
              .power_up_seed = GetParam() + 1});
  Traffic& traffic = bench.traffic;
  const std::vector<unsigned> ids{0, 7, 1, 9, 30, 61};
  std::map<unsigned, std::string> keys;
  for (const unsigned id : ids) {
    const Bytes key = traffic.bytes(id == 0 ? 64 : traffic.between(1, 63));
    bench.open(id, keys[id] = {key.begin(), key.end()});
    if (id % 2 != 0) bench.card.write(Coap::gateway(id), reg::kTime, coap::kNow);
  }
  bench.give_ring(7, 5, 1000);
  bench.give_ring(30, 63, 10);

  // Few enough at a time that no queue fills.
  for (int round = 0; round < 10; ++round) {
    const auto make = [&](Direction, std::size_t) {
      const unsigned id = ids[traffic.below(ids.size())];
      return bench.frame(id, coap::random_request(traffic, keys[id]));
    };
    bench.play(60, make);
    for (int i = 0; i < 20; ++i) bench.offer(kToHost, make(kToHost, 0));
    for (int i = 0; i < 300; ++i) bench.read(ids[i % ids.size()], reg::kPassed);
    bench.drain();
  }

  EXPECT_TRUE(bench.matches_model());
  for (const unsigned id : ids) bench.expect_registers_as_modelled(id);
  Counters counters = bench.counters();
  for (const char* outcome :
       {"n2h.emitted.udp", "n2h.emitted.ring", "drops.malformed", "drops.wrong_algorithm",
        "drops.forged", "drops.expired", "drops.may_not_send"}) {
    EXPECT_GT(counters[std::string("slots.coap.") + outcome], 10) << outcome;
  }
}

INSTANTIATE_TEST_SUITE_P(, CoapRandom, testing::Values(0, 1, 2));

// This meets every alignment of the hash's padding, and of the ring's prefix.
TEST(CoapTokens, HaveAnyLength) {
  Coap bench({.stalls = 0.5});
  bench.open(1, "one");
  bench.give_ring(1, 1, 1000);
  bench.play(kToHost, 150,
             [&](std::size_t number) { return bench.signed_frame(1, "one", number); });

  // The last that fits a ring message, the first that does not, and the longest frame.
  bench.open(2, "two");
  for (const auto& [id, claims_bytes, payload_bytes] :
       {std::array<unsigned, 3>{1, 672, 992}, {1, 673, 994}, {2, 6660, 8976}}) {
    Datagram datagram = bench.traffic.datagram(kPort + id, 0);
    datagram.payload =
        coap::request(coap::token(id == 1 ? "one" : "two", std::string(claims_bytes, 'c')));
    ASSERT_EQ(datagram.payload.size(), payload_bytes);
    bench.offer(kToHost, encode(datagram));
  }
  EXPECT_TRUE(bench.matches_model());
  EXPECT_EQ(bench.read(1, reg::kPassed), 151);
  EXPECT_EQ(bench.read(2, reg::kPassed), 1);
  EXPECT_EQ(bench.counters().at("slots.coap.drops.too_long_for_ring"), 1);
}

TEST(CoapTokens, FailWithAnyBitChangedOrAnyEndCutOff) {
  Coap bench;
  bench.open(1, "key");
  const std::string token = coap::token("key", "{}", R"({"alg":"HS256"})");
  const Bytes whole = coap::request(token);
  for (std::size_t at = 0; at < whole.size(); ++at) {
    bench.offer(kToHost, bench.frame(1, {whole.data(), whole.data() + at}));
    for (int bit = 0; bit < 8 && at < token.size(); ++bit) {
      std::string changed = token;
      changed[at] = static_cast<char>(changed[at] ^ 1 << bit);
      bench.offer(kToHost, bench.frame(1, coap::request(changed)));
    }
    bench.drain();
  }
  bench.offer(kToHost, bench.frame(1, whole));
  EXPECT_TRUE(bench.matches_model());
  EXPECT_EQ(bench.read(1, reg::kPassed), 1);
  EXPECT_EQ(bench.read(1, reg::kDropped), whole.size() + 8 * token.size());
}

// Each value stands before a good token, in a map of two entries.
TEST(CoapMaps, MayHoldAnyWellFormedValueWithinTheLimits) {
  const auto nested = [](std::size_t depth) {
    Bytes arrays(depth, 0x9f);
    arrays.resize(2 * depth, 0xff);
    return arrays;
  };
  const std::vector<std::pair<Bytes, bool>> values{
      {nested(8), true},
      {nested(9), false},
      {{0xf8, 32}, true},
      {{0xf8, 31}, false},                // a simple value that has a shorter form
      {{0x1f}, false},                    // a number of indefinite length
      {{0x1c}, false},                    // a reserved length
      {{0x9a, 0x80, 0, 0, 0}, false},     // more items than a datagram holds
      {{0x5f, 0x41, 0, 0xff}, true},      // bytes in chunks
      {{0x5f, 0x61, 0, 0xff}, false},     // with a chunk of text
      {{0xbf, 0, 0xff}, false},           // a key without a value
      {{0x9f, 0x82, 0, 0xff, 0}, false},  // a break within a definite array
      {{0xff}, false}};

  Coap bench;
  bench.open(1, "key");
  for (const auto& [value, passes] : values) {
    constexpr std::size_t kMapAt = 5;
    Bytes request = coap::request(coap::token("key", "{}"));
    ++request[kMapAt];
    request.insert(request.insert(request.begin() + kMapAt + 1, 0) + 1, value.begin(), value.end());
    const std::uint32_t before = bench.read(1, reg::kPassed);
    bench.offer(kToHost, bench.frame(1, request));
    EXPECT_TRUE(bench.matches_model());
    EXPECT_EQ(bench.read(1, reg::kPassed) - before, passes) << testing::PrintToString(value);
  }
}

TEST(CoapRegisters, CanBeWrittenApartFromThoseOfTheTurn) {
  Coap bench;
  for (const hw::Register& each : reg::kRegisters) {
    const bool refuses = each.address == reg::kQuantum || each.address == reg::kDeficit;
    EXPECT_EQ(bench.card.access(Coap::gateway(1), each.address, bench.traffic.word()).status,
              refuses ? hw::gateway::kFailed : hw::gateway::kOk)
        << each.name;
  }
  for (const unsigned id : {0, 1}) bench.expect_registers_as_modelled(id);
}

TEST(CoapKeys, BelongToOneInstanceAndCannotBeRead) {
  Coap bench;
  const std::string key(64, 'k');
  bench.open(1, key);
  bench.open(9, "other");
  bench.offer(kToHost, bench.signed_frame(1, key));
  bench.offer(kToHost, bench.signed_frame(9, key));
  EXPECT_TRUE(bench.matches_model());
  EXPECT_EQ(bench.read(1, reg::kPassed), 1);
  EXPECT_EQ(bench.read(9, reg::kDroppedForged), 1);

  for (const unsigned id : {1, 9}) {
    for (std::uint32_t address = 0; address < 0x100; ++address) {
      const Reply reply = bench.card.exchange(Coap::gateway(id), address);
      EXPECT_NE(reply.data, 0x6b6b6b6b) << address;
      if (address < reg::kKey0 || address > reg::kKey15) continue;
      EXPECT_EQ(reply.status, hw::gateway::kOk);
      EXPECT_EQ(reply.data, ~0U);
    }
  }
}

TEST(CoapKeys, NoTokenPassesUntilOneIsWritten) {
  Coap bench({.power_up_seed = 3});
  const std::string zeros(4, '\0');
  const auto passes = [&] {
    const std::uint32_t before = bench.read(1, reg::kPassed);
    bench.offer(kToHost, bench.signed_frame(1, zeros));
    bench.drain();
    return bench.read(1, reg::kPassed) != before;
  };
  bench.card.attach(kPort + 1, Instance{0, 1});
  bench.set_key(2, zeros);
  bench.card.write(Coap::gateway(1), reg::kRingId, 0);
  EXPECT_FALSE(passes());
  EXPECT_EQ(bench.read(1, reg::kDroppedForged), 1);

  bench.set_key(1, zeros);
  EXPECT_TRUE(passes());
  bench.card.write(Coap::gateway(1), hw::gateway::kClearAddress, 0);
  EXPECT_FALSE(passes());
  EXPECT_TRUE(bench.matches_model());
}

TEST(CoapKeys, AreClearedBetweenOwners) {
  Coap bench;
  const std::string old_key(64, 'k');
  bench.open(1, old_key);
  bench.give_ring(1, 1, 10);
  bench.card.write(Coap::gateway(1), reg::kTime, coap::kNow);
  bench.offer(kToHost, bench.signed_frame(1, old_key));
  bench.drain();

  bench.card.write(Coap::gateway(1), hw::gateway::kClearAddress, 0);
  bench.expect_registers_as_modelled(1);
  bench.set_key(1, "kkkk");  // passes only if the other fifteen words are zeros again
  bench.offer(kToHost, bench.signed_frame(1, old_key));
  bench.offer(kToHost, bench.signed_frame(1, "kkkk"));
  EXPECT_TRUE(bench.matches_model());
  EXPECT_EQ(bench.read(1, reg::kDroppedForged), 1);
  EXPECT_EQ(bench.counters().at("slots.coap.n2h.emitted.udp"), 1);
}

TEST(CoapQueues, GiveANewOwnerNothingThatCameForTheLast) {
  Coap bench;
  bench.open(1, "same");
  for (int i = 0; i < 3; ++i) bench.offer(kToHost, bench.signed_frame(1, "same", 3000));
  bench.run(1000);
  bench.card.write(Coap::gateway(1), hw::gateway::kClearAddress, 0);
  bench.set_key(1, "same");
  EXPECT_TRUE(bench.accounts_for_every_frame());
  EXPECT_EQ(bench.counters().at("slots.coap.drops.owner_left"), 3);
  bench.expect_registers_as_modelled(1);
}

TEST(CoapQueues, DropWhatACongestedClassCannotTake) {
  Coap bench;
  bench.open(1, "key");
  bench.block_outputs(40'000);
  for (Cycle i = 0; i < 30; ++i) {
    bench.offer(kToHost, bench.signed_frame(1, "key", 700), bench.cycle() + 1200 * i);
  }
  bench.run(40'000);
  EXPECT_TRUE(bench.accounts_for_every_frame());
  EXPECT_GT(bench.read(1, reg::kDroppedBackpressure), 10);
  EXPECT_EQ(bench.read(1, reg::kPassed), bench.scoreboard.delivered());
}

TEST(CoapQueues, KeepAFloodFromTakingAnotherClassesShare) {
  constexpr std::size_t kRequests = 120;
  Coap bench;
  bench.open(1, "flood");
  bench.open(2, "modest");
  const Bytes jumbo = bench.signed_frame(1, "wrong", 4000);
  // The modest class asks for a little under half of the verifier's time.
  bench.offer_at_line_rate(kToHost, 5 * kRequests, [&](std::size_t number) {
    return number % 5 == 0 ? bench.signed_frame(2, "modest") : jumbo;
  });
  const Cycle start = bench.cycle();
  while (!bench.sources[kToHost].empty()) bench.run(100);
  EXPECT_GT(bench.cycle() - start, 500 * kRequests);
  EXPECT_GT(bench.read(2, reg::kPassed), kRequests - 30) << "it lags by at most one of the flood's";

  EXPECT_TRUE(bench.accounts_for_every_frame());
  EXPECT_EQ(bench.read(2, reg::kPassed), kRequests);
  EXPECT_GT(bench.read(1, reg::kDroppedQueueFull), 3 * kRequests);
  EXPECT_EQ(bench.read(1, reg::kDroppedQueueFull) + bench.read(1, reg::kParsed), 4 * kRequests);
}

}  // namespace
}  // namespace nicasim::kit
