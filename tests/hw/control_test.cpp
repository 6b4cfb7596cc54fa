// The register bus and its gateways.

#include <fstream>
#include <sstream>

#include "tests/hw/slots.h"

namespace nicasim::kit {
namespace {

constexpr std::uint32_t kAllOnes = 0xffffffff;

std::string contents(const char* path) {
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  return text.str();
}

TEST(Manual, HoldsTheCurrentRegisterTable) {
  ASSERT_NE(contents(NICASIM_GENERATED_REGISTER_TABLE), "");
  EXPECT_EQ(contents(NICASIM_REGISTER_TABLE), contents(NICASIM_GENERATED_REGISTER_TABLE))
      << "run `ninja -C build register-docs`";
}

class Control : public testing::Test {
 protected:
  void expect_failure(Gateway gateway, std::uint32_t address,
                      std::optional<std::uint32_t> value = {}) {
    const Reply reply = card.access(gateway, address, value);
    EXPECT_EQ(reply.status, hw::gateway::kFailed)
        << "gateway " << gateway.base() << ", " << address;
    EXPECT_EQ(reply.data, kAllOnes);
  }

  Bench bench;
  Card& card = bench.card;
  Traffic traffic{1};
};

// These tests spell NICA's numbers out, so that they also hold the register description to them.

TEST_F(Control, IdentifiesTheCard) {
  EXPECT_EQ(card.read(0x800), 1024);
  EXPECT_EQ(card.read(0x900000), 2768);
  EXPECT_EQ(card.read(0x900020), 0xace2ce);
  EXPECT_EQ(card.read(0x900024) & 0xffff, 4);

  const std::uint32_t capability = card.read(hw::card::kCapability);
  EXPECT_EQ(hw::card::kCapabilitySignature.decode(capability), hw::card::kSignature);
  EXPECT_EQ(hw::card::kCapabilitySlots.decode(capability), 7);
  EXPECT_EQ(hw::card::kCapabilityClasses.decode(capability), 8);
}

TEST_F(Control, IdentifiesEachSlot) {
  const auto uuid_at = [&](std::uint32_t base) {
    return std::array{card.read(base), card.read(base + 4), card.read(base + 8),
                      card.read(base + 12)};
  };
  using Words = std::array<std::uint32_t, 4>;
  EXPECT_EQ(uuid_at(0x1000), (Words{0x3ceaa838, 0xfb4b7dcf, 0xe3ebe0ab, 0x8d94cc55}));
  EXPECT_EQ(uuid_at(0x2000), (Words{0xc3fe492b, 0x4d460cd3, 0x1f17a1a6, 0xf143449e}));
  EXPECT_EQ(uuid_at(0x3000), (Words{0x9bfc1e6d, 0xd7425586, 0x3e9e0080, 0x5cbd8d99}));
}

TEST_F(Control, CanBeDrivenAsNicaDrivesIt) {
  const auto access = [&](std::uint32_t base, std::uint32_t command, std::uint32_t value = 0) {
    card.write(base + 0x08, value);
    card.write(base, 1U << 31 | command);
    bench.run(20);
    EXPECT_EQ(card.read(base + 0x18), 1);
    const std::uint32_t result = card.read(base + 0x10);
    card.write(base, 0);
    EXPECT_EQ(card.read(base + 0x18), 0);
    return result;
  };
  constexpr std::uint32_t kWrite = 1U << 30;

  EXPECT_EQ(access(0x058, 0x00), 8);
  EXPECT_EQ(access(0x458, 0x10), 47);
  EXPECT_EQ(access(0x078, 0x0a), 64);
  for (const std::uint32_t flows : {0x018, 0x418}) {
    access(flows, kWrite | 0x18, 2);
    access(flows, kWrite | 0x1a, 5);
    EXPECT_NE(access(flows, 0x01), 0);
  }
  card.write(0x010, 1);
  card.write(0x410, 1);
  card.write(0x1034, 5);
  access(0x1014, kWrite | 0x10, 3);
  card.write(0x1050, 1U << 23 | 2 << 7 | 3);

  for (int i = 0; i < 5; ++i) {
    for (const Direction direction : kDirections)
      bench.offer(direction, traffic.plain_frame(kPort, 60));
  }
  bench.drain();
  Counters counters = bench.counters();
  EXPECT_EQ(counters["slots.passthrough.n2h.emitted.ring"], 2);
  EXPECT_EQ(counters["h2n.sent.class5.frames"], 5);
}

TEST_F(Control, UnmappedAddressesReadAsSuchAndIgnoreWrites) {
  for (const std::uint32_t address : {0x0U, 0x300U, 0x7fcU, 0x1800U, slot_base(kEmptySlot),
                                      slot_base(hw::card::kSlots - 1) + 0x14, 0x8004U, 0x8820U,
                                      0x9700U, 0x10010U, 0x11000U, 0x80000010U, 0xfffffffcU}) {
    card.write(address, kAllOnes);
    const Cycle start = bench.cycle();
    EXPECT_EQ(card.read(address), 0xdeadf00d) << std::hex << address;
    EXPECT_LT(bench.cycle() - start, 120);
  }
  bench.play(1, [&](Direction, std::size_t) { return traffic.plain_frame(kPort, 60); });
  EXPECT_TRUE(bench.matches_model());
}

TEST_F(Control, CountersCannotBeWritten) {
  bench.play(3, [&](Direction, std::size_t) { return traffic.plain_frame(kPort, 60); });
  for (const hw::Counter& counter : hw::path::kCounters) card.write(counter.offset, 77);
  for (const hw::Counter& counter : hw::lane::kCounters) {
    card.write(slot_base(0) + hw::slot::kN2hCounters + counter.offset, 77);
  }
  EXPECT_TRUE(bench.matches_model());
}

TEST_F(Control, RegistersStartAsDocumentedAndKeepWhatIsWritten) {
  struct Case {
    Gateway gateway;
    std::uint32_t address;
    std::uint32_t after_reset;
    unsigned bits;
  };
  const Gateway rings = Gateway::rings();
  std::vector<Case> cases{{rings, 0x00, 0, 32},    {rings, 0x01, 0, 16},
                          {rings, 0x02, 1, 32},    {rings, 0x03, 0, 16},
                          {rings, 0x04, 0, 32},    {rings, 0x05, 0x0a000001, 32},
                          {rings, 0x06, 4791, 16}, {rings, 0x07, 4791, 16},
                          {rings, 0x10, 0, 24},    {rings, 0x11, 0, 24}};
  for (const Direction direction : kDirections) {
    EXPECT_EQ(card.read(path_base(direction) + hw::path::kEnable), 0);
    const Gateway flows = Gateway::flows(direction);
    cases.insert(cases.end(), {{flows, 0x00, 0, 5},
                               {flows, 0x10, 0, 32},
                               {flows, 0x11, 0, 32},
                               {flows, 0x12, 0, 16},
                               {flows, 0x13, 0, 16},
                               {flows, 0x18, 0, 2},
                               {flows, 0x19, 0, 3},
                               {flows, 0x1a, 0, 6}});
    for (unsigned c = 0; c < hw::card::kClasses; ++c) {
      cases.push_back({Gateway::arbiter(direction), 0x10 + 2 * c, 47, 16});
    }
  }

  std::vector<std::uint32_t> values;
  for (const auto& [gateway, address, after_reset, bits] : cases) {
    EXPECT_EQ(card.read(gateway, address), after_reset) << gateway.base() << ", " << address;
    values.push_back((traffic.word() | 1U << 31) >> (32 - bits));
    card.write(gateway, address, values.back());
  }
  for (std::size_t i = 0; i < cases.size(); ++i) {
    EXPECT_EQ(card.read(cases[i].gateway, cases[i].address), values[i]) << "case " << i;
  }
}

TEST_F(Control, AnIkernelsGatewayTellsItsInstance) {
  const std::uint32_t address = Gateway::of({kEchoSlot}).base() + hw::gateway::kInstance;
  card.write(address, 37);
  EXPECT_EQ(card.read(address), 37);
}

TEST_F(Control, ARingContextCanBeLoadedBack) {
  const Gateway rings = Gateway::rings();
  card.store_ring(1, {0x1122'33445566, 0x778899aa, 0xbbccdd, 0xeeff00});
  card.store_ring(63, {});
  const auto load = [&](unsigned ring) {
    card.write(rings, 0x1f, ring);
    return std::vector{card.read(rings, 0x01), card.read(rings, 0x00), card.read(rings, 0x04),
                       card.read(rings, 0x10), card.read(rings, 0x11)};
  };
  using Words = std::vector<std::uint32_t>;
  EXPECT_EQ(load(1), (Words{0x1122, 0x33445566, 0x778899aa, 0xbbccdd, 0xeeff00}));
  EXPECT_EQ(load(2), Words(5, 0));
}

TEST_F(Control, AGatewaySaysWhenAnAccessFails) {
  for (const Gateway gateway :
       {Gateway::flows(kToHost), Gateway::flows(kToNet), Gateway::arbiter(kToHost),
        Gateway::arbiter(kToNet), Gateway::rings(), Gateway::of({kPassthroughSlot}),
        Gateway::of({kThresholdSlot}), Gateway::of({kEchoSlot})}) {
    for (const std::uint32_t address : {0x0fU, 0x30U, 0x110U, 0x20000010U}) {
      expect_failure(gateway, address);
      expect_failure(gateway, address, 1);
    }
    expect_failure(gateway, hw::gateway::kClearAddress);
  }

  expect_failure(Gateway::flows(kToHost), hw::flow::kInsert, 1);
  expect_failure(Gateway::arbiter(kToHost), hw::arbiter::kClasses, 1);
  expect_failure(Gateway::arbiter(kToHost), hw::arbiter::kDeficit, 1);
  expect_failure(Gateway::arbiter(kToHost), hw::arbiter::kQuantum + 2 * hw::card::kClasses);
  for (const std::uint32_t quantum : {0, 0x10000}) {
    expect_failure(Gateway::arbiter(kToHost), hw::arbiter::kQuantum, quantum);
  }
  EXPECT_EQ(card.read(Gateway::arbiter(kToHost), hw::arbiter::kQuantum), 47);
  for (const std::uint32_t address : {hw::ring::kStore, hw::ring::kLoad}) {
    expect_failure(Gateway::rings(), address);
    for (const std::uint32_t ring : {0, 64, 65}) expect_failure(Gateway::rings(), address, ring);
  }
}

TEST_F(Control, AGatewayActsOnlyWhenGoRises) {
  using namespace hw::gateway;
  const std::uint32_t base = Gateway::flows(kToHost).base();
  card.write(base + kCommand, hw::flow::kInsert);
  bench.run(100);
  EXPECT_EQ(card.read(base + kDone), 0);

  // A second insert would be refused as a duplicate.
  for (int i = 0; i < 2; ++i) {
    card.write(base + kCommand, hw::flow::kInsert | kCommandGo.encode(1));
    bench.run(100);
    EXPECT_EQ(card.read(base + kDone), 1);
    EXPECT_NE(card.read(base + kDataOut), 0);
  }
}

}  // namespace
}  // namespace nicasim::kit
