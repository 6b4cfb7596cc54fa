// What becomes of each frame, against the reference model, with gaps and back-pressure throughout.

#include <set>

#include "sim/core/frame.h"
#include "tests/hw/mixed_load.h"
#include "tests/hw/slots.h"

namespace nicasim::kit {
namespace {

struct Pace {
  const char* name;
  double gaps;
  double stalls;
};

std::ostream& operator<<(std::ostream& out, const Pace& pace) {
  return out << pace.name;
}

class RandomTraffic : public testing::TestWithParam<Pace> {};

TEST_P(RandomTraffic, MatchesTheModel) {
  const auto seed = static_cast<std::uint64_t>(1 + 100 * GetParam().gaps + 10 * GetParam().stalls);
  Bench bench({.gaps = GetParam().gaps, .stalls = GetParam().stalls, .seed = seed});
  MixedLoad load(bench.card, seed);
  bench.play(12000, [&](Direction, std::size_t) { return load.frame(); });
  EXPECT_TRUE(bench.matches_model());
  for (const Instance instance : load.instances()) EXPECT_TRUE(bench.registers_match(instance));

  // The load must go on reaching every outcome that needs neither overload nor a disabled path.
  for (const Direction direction : kDirections) {
    for (const hw::Counter& counter : hw::path::kCounters) {
      if (counter.name == "bypass.disabled" || counter.name == "drops.overflow") continue;
      const std::string name = name_of(direction) + ("." + std::string(counter.name));
      EXPECT_TRUE(bench.reference.counters().contains(name)) << name;
    }
  }
}

INSTANTIATE_TEST_SUITE_P(, RandomTraffic,
                         testing::Values(Pace{"FlatOut", 0, 0}, Pace{"Gaps", 0.5, 0},
                                         Pace{"BackPressure", 0, 0.5}, Pace{"Both", 0.3, 0.3}),
                         testing::PrintToStringParamName());

class Datapath : public testing::Test {
 protected:
  Datapath() { card.enable(); }

  // One frame of each size in each direction. The directions run through the sizes from opposite
  // ends, so that their beats do not keep in step.
  void sweep(std::size_t least, std::size_t most, const std::function<Bytes(std::size_t)>& make) {
    bench.play(most - least + 1, [&](Direction direction, std::size_t number) {
      return make(direction == kToHost ? least + number : most - number);
    });
  }

  // Sends the frame both ways, and expects it to add one to that counter of each path.
  void expect_outcome(const Bytes& frame, const std::string& counter) {
    Counters before = bench.counters();
    bench.play(1, [&](Direction, std::size_t) { return frame; });
    Counters after = bench.counters();
    for (const std::string& name : {"n2h." + counter, "h2n." + counter}) {
      EXPECT_EQ(after[name], before[name] + 1) << name << ", " << frame.size() << " bytes";
    }
  }

  Bench bench{{.gaps = 0.1, .stalls = 0.1}};
  Card& card = bench.card;
  Traffic traffic{1};
};

TEST_F(Datapath, BypassesEveryLength) {
  card.attach(kPort, Instance{kPassthroughSlot});
  sweep(kMinFrameBytes, kMaxFrameBytes,
        [&](std::size_t size) { return traffic.flawed_frame(kPort, size); });
  EXPECT_TRUE(bench.matches_model());
  Counters counters = bench.counters();
  EXPECT_EQ(counters["n2h.sent.class7.frames"], 9005);
  EXPECT_EQ(counters["h2n.sent.class7.frames"], 9005);
}

TEST_F(Datapath, SteersEveryLength) {
  for (unsigned id = 0; id < kBypassClass; ++id)
    card.attach(kPort + id, Instance{kPassthroughSlot, id});
  sweep(kHeaderBytes, kMaxFrameBytes,
        [&](std::size_t size) { return traffic.sound_frame(kPort + size % kBypassClass, size); });
  EXPECT_TRUE(bench.matches_model());
  Counters counters = bench.counters();
  EXPECT_EQ(counters["n2h.steered"], 8977);
  EXPECT_EQ(counters["h2n.steered"], 8977);
}

// The sweeps give each length one form. Here each meets every form, near both ends of the range.
TEST_F(Datapath, SteersEveryAlignmentInEveryForm) {
  card.attach(kPort, Instance{kPassthroughSlot});
  for (const bool tagged : {false, true}) {
    for (const std::size_t trailer : {0, 1, 70}) {
      const auto make = [&](std::size_t payload_bytes) {
        Datagram datagram = traffic.datagram(kPort, payload_bytes);
        if (tagged) datagram.tag = traffic.word();
        return encode(datagram, {.trailer = traffic.bytes(trailer)});
      };
      const std::size_t most = kMaxFrameBytes - make(0).size();
      sweep(0, 200, make);
      sweep(most - 64, most + 2, make);
    }
  }
  EXPECT_TRUE(bench.matches_model());
}

TEST_F(Datapath, BypassesADatagramCutAtAnyByte) {
  card.attach(kPort, Instance{kPassthroughSlot});
  for (const bool tagged : {false, true}) {
    // Zeros and no checksum: only the lengths can tell that padding is not payload.
    for (const std::size_t payload_bytes : {0, 10, 150}) {
      Datagram datagram = traffic.datagram(kPort, 0);
      datagram.payload.resize(payload_bytes);
      if (tagged) datagram.tag = 5;
      const Bytes whole = encode(datagram, {.udp_checksum = 0});
      sweep(kMinFrameBytes, whole.size() - 1,
            [&](std::size_t size) { return Bytes(whole.begin(), whole.begin() + size); });
    }
  }
  EXPECT_TRUE(bench.matches_model());
  EXPECT_FALSE(bench.counters().contains("n2h.steered"));
}

TEST_F(Datapath, JudgesAnErrorInAnyBit) {
  card.attach(kPort, Instance{kPassthroughSlot});
  Datagram datagram = traffic.datagram(kPort, 101);
  for (const auto tag : {std::optional<std::uint16_t>(), std::optional<std::uint16_t>(7)}) {
    datagram.tag = tag;
    const Bytes sound = encode(datagram, {.trailer = traffic.bytes(3)});
    sweep(0, 8 * sound.size() - 1, [&](std::size_t bit) {
      Bytes frame = sound;
      frame[bit / 8] ^= 1 << bit % 8;
      return frame;
    });
  }
  EXPECT_TRUE(bench.matches_model());
}

TEST_F(Datapath, NamesTheReasonForEachOutcome) {
  card.attach(kPort, Instance{kPassthroughSlot});
  card.attach(kRocePort, Instance{kPassthroughSlot});
  card.attach(1, FlowRule{.action = hw::flow::kActionBypass});
  card.attach(2, FlowRule{.action = hw::flow::kActionDrop});
  card.attach(3, Instance{kEmptySlot});
  card.attach(4, Instance{hw::card::kSlots});
  const Datagram datagram = traffic.datagram(kPort, 100);

  expect_outcome(encode(datagram), "steered");
  expect_outcome(encode(datagram, {.fragment = 0x4000}), "steered");
  expect_outcome(encode(datagram, {.udp_checksum = 0}), "steered");
  expect_outcome(encode(with_checksum_zero(datagram)), "steered");
  expect_outcome(padded(traffic.plain_frame(kPort, kHeaderBytes)), "steered");
  expect_outcome(encode(datagram, {.ethertype = 0x86dd}), "bypass.not_ipv4");
  expect_outcome(encode(datagram, {.version = 6}), "bypass.bad_ip_header");
  expect_outcome(encode(datagram, {.header_words = 4}), "bypass.bad_ip_header");
  expect_outcome(encode(datagram, {.options = {1, 1, 1, 0}}), "bypass.ip_options");
  expect_outcome(encode(datagram, {.ip_checksum_error = 1}), "bypass.bad_ip_checksum");
  expect_outcome(encode(datagram, {.fragment = 0x2000}), "bypass.fragment");
  expect_outcome(encode(datagram, {.fragment = 185}), "bypass.fragment");
  expect_outcome(encode(datagram, {.protocol = 6}), "bypass.not_udp");
  expect_outcome(encode(datagram, {.ip_length = 127}), "bypass.bad_length");
  expect_outcome(encode(datagram, {.udp_length = 107}), "bypass.bad_length");
  expect_outcome(encode(datagram, {.ip_length = 129, .udp_length = 109}), "bypass.bad_length");
  expect_outcome(encode(datagram, {.ip_length = 27, .udp_length = 7}), "bypass.bad_length");
  expect_outcome(encode(datagram, {.udp_checksum = 0x1234}), "bypass.bad_udp_checksum");
  expect_outcome(traffic.plain_frame(kRocePort, 100), "bypass.roce");
  expect_outcome(traffic.plain_frame(kPort + 1, 100), "bypass.no_flow");
  expect_outcome(traffic.plain_frame(1, 100), "bypass.flow_rule");
  expect_outcome(traffic.plain_frame(2, 100), "drops.flow_rule");
  expect_outcome(traffic.plain_frame(3, 100), "drops.empty_slot");
  expect_outcome(traffic.plain_frame(4, 100), "drops.empty_slot");
  expect_outcome(traffic.plain_frame(kPort, kMaxFrameBytes + 1), "drops.oversize");
  EXPECT_TRUE(bench.matches_model());
}

TEST_F(Datapath, SendsAChecksumOfZeroAsAllOnes) {
  card.attach(kPort, Instance{kPassthroughSlot});
  sweep(2, 200, [&](std::size_t payload_bytes) {
    const Datagram datagram = with_checksum_zero(traffic.datagram(kPort, payload_bytes));
    EXPECT_EQ(number_at(encode(datagram), kHeaderBytes - 2, 2), 0xffff);
    return encode(datagram, {.udp_checksum = 0});
  });
  EXPECT_TRUE(bench.matches_model());
}

// The longest are more than a queue holds, and more than a 16-bit length can count.
TEST_F(Datapath, DropsOversizeFramesWithoutHarmToTheNext) {
  card.attach(kPort, Instance{kPassthroughSlot});
  const std::vector<std::size_t> sizes{9019, 9024, 9025, 16384, 32768, 40000, 65536 + 100, 131172};
  bench.play(4 * sizes.size(), [&](Direction, std::size_t number) {
    Bytes frame = traffic.plain_frame(number % 4 < 2 ? kPort : kPort + 1, 100);
    if (number % 2 == 0) frame.resize(sizes[number / 4]);
    return frame;
  });
  EXPECT_TRUE(bench.matches_model());
  EXPECT_EQ(bench.counters()["n2h.drops.oversize"], 2 * sizes.size());
}

TEST_F(Datapath, EachPathBypassesAllWhileItIsDisabled) {
  MixedLoad load(card, 2);
  for (const Direction disabled : kDirections) {
    card.enable();
    card.write(path_base(disabled) + hw::path::kEnable, 0);
    bench.play(500, [&](Direction, std::size_t) { return load.frame(); });
    EXPECT_TRUE(bench.matches_model());
  }
}

// Only registers that the traffic does not depend on, so the model needs no notion of when.
TEST_F(Datapath, RegisterAccessesDoNotDisturbTraffic) {
  MixedLoad load(card, 3);
  std::uint16_t spare_port = 1;
  const auto access_something = [&] {
    const Direction direction = kDirections[traffic.below(2)];
    const Instance busy = load.instances()[traffic.below(load.instances().size())];
    const Instance spare{busy.slot, busy.id ^ 8};
    const auto registers = bench.bridge.ikernels()[busy.slot].registers;
    const std::uint32_t address = registers[traffic.below(registers.size())].address;
    switch (traffic.below(6)) {
      case 0:
        card.read(Gateway::of(busy), address);
        break;
      case 1:
        card.write(Gateway::of(spare), address, 1);
        EXPECT_EQ(card.read(Gateway::of(spare), address), 1);
        break;
      case 2:
        card.write(Gateway::of(spare), hw::gateway::kClearAddress, 0);
        break;
      case 3:
        EXPECT_NE(card.insert(direction, {.destination_port = ++spare_port}), 0);
        EXPECT_TRUE(card.remove(direction, {.destination_port = spare_port}));
        break;
      case 4:
        card.open_ring(spare, hw::card::kRings - 1, traffic.below(100));
        break;
      default:
        card.write(Gateway::arbiter(direction), hw::arbiter::kQuantum + 2 * traffic.below(8),
                   traffic.between(1, 200));
    }
  };
  bench.play(
      15000, [&](Direction, std::size_t) { return load.frame(); }, access_something);
  EXPECT_TRUE(bench.matches_model());
  for (const Instance instance : load.instances()) EXPECT_TRUE(bench.registers_match(instance));
}

using Ikernels = Datapath;

TEST_F(Ikernels, ThresholdPassesFromItsValueUp) {
  const Instance instance{kThresholdSlot, 9};
  card.attach(kPort, instance);
  card.write(Gateway::of(instance), hw::threshold::kThreshold, 0x80000000);
  const std::vector<std::uint32_t> values{5, 0x7fffffff, 0x80000000, 0x80000001, 0xffffffff};
  bench.play(kToHost, values.size(), [&](std::size_t number) {
    Datagram datagram = traffic.datagram(kPort, 14);
    append_number(datagram.payload, values[number], 4);
    return encode(datagram);
  });
  EXPECT_TRUE(bench.matches_model());
  EXPECT_EQ(bench.scoreboard.delivered(), 3);

  const auto read = [&](std::uint32_t at) { return card.read(Gateway::of(instance), at); };
  EXPECT_EQ(read(hw::threshold::kMin), 5);
  EXPECT_EQ(read(hw::threshold::kMax), 0xffffffff);
  EXPECT_EQ(read(hw::threshold::kCount), 5);
  EXPECT_EQ(read(hw::threshold::kSumHigh), 2);
  EXPECT_EQ(read(hw::threshold::kSumLow), 0x80000004);
  EXPECT_EQ(read(hw::threshold::kDropped), 2);
}

TEST_F(Ikernels, BytesPastAShortPayloadCountAsZero) {
  const Instance threshold{kThresholdSlot, 1};
  const Instance echo{kEchoSlot, 2};
  card.attach(kPort, threshold);
  card.attach(kPort + 1, echo);
  card.open_ring(threshold, 1, 1000);
  card.write(Gateway::of(threshold), hw::threshold::kRingId, 1);
  card.write(Gateway::of(echo), hw::echo::kSockperf, 1);
  bench.play(kToHost, 2 * 20, [&](std::size_t number) {
    Datagram datagram = traffic.datagram(kPort + number % 2, 0);
    datagram.payload.assign(number / 2, 0xff);
    return encode(datagram, {.trailer = Bytes(30, 0xff)});
  });
  EXPECT_TRUE(bench.matches_model());
  EXPECT_TRUE(bench.registers_match(threshold));
  EXPECT_EQ(bench.counters()["slots.echo.drops.no_reply_wanted"], 10);
}

TEST_F(Ikernels, WritingOneRegisterLosesNoUpdateOfAnother) {
  const Instance instance{kThresholdSlot, 3};
  card.attach(kPort, instance);
  bench.play(
      5000, [&](Direction, std::size_t) { return traffic.plain_frame(kPort, 64); },
      [&] { card.write(Gateway::of(instance), hw::threshold::kThreshold, 0); });
  EXPECT_TRUE(bench.matches_model());
  EXPECT_TRUE(bench.registers_match(instance));
}

TEST_F(Ikernels, InstancesKeepTheirOwnStateUntilCleared) {
  std::vector<Instance> instances;
  for (unsigned id = 0; id < hw::card::kInstances; ++id) {
    for (const unsigned slot : {kPassthroughSlot, kThresholdSlot, kEchoSlot}) {
      card.attach(kPort + instances.size(), Instance{slot, id});
      instances.push_back({slot, id});
    }
    // These rings are not open, so what names one is dropped.
    card.write(Gateway::of({kPassthroughSlot, id}), hw::passthrough::kRingId, id % 3 * id / 2);
    card.write(Gateway::of({kPassthroughSlot, id}), hw::passthrough::kIgnoreCredits, id % 2);
    card.write(Gateway::of({kThresholdSlot, id}), hw::threshold::kRingId, id % 5 == 0 ? id : 0);
    card.write(Gateway::of({kThresholdSlot, id}), hw::threshold::kThreshold, traffic.word());
    card.write(Gateway::of({kEchoSlot, id}), hw::echo::kSockperf, traffic.below(2));
  }

  const auto exercise = [&] {
    bench.play(3000, [&](Direction, std::size_t) {
      return traffic.sound_frame(kPort + traffic.below(instances.size()), traffic.between(42, 150));
    });
    EXPECT_TRUE(bench.matches_model());
    for (const Instance instance : instances) EXPECT_TRUE(bench.registers_match(instance));
  };
  exercise();
  for (const Instance instance : instances) {
    if (traffic.one_in(2)) continue;
    card.write(Gateway::of(instance), hw::gateway::kClearAddress, traffic.word());
    EXPECT_TRUE(bench.registers_match(instance));
  }
  exercise();
}

TEST_F(Ikernels, EveryRegisterKeepsTheSameBitsAsItsModel) {
  for (const unsigned slot : {kPassthroughSlot, kThresholdSlot, kEchoSlot}) {
    const Instance instance{slot, 63};
    for (const hw::Register& reg : bench.bridge.ikernels()[slot].registers) {
      for (const std::uint32_t value : {~0U, traffic.word()}) {
        card.write(Gateway::of(instance), reg.address, value);
        EXPECT_TRUE(bench.registers_match(instance));
      }
    }
  }
}

class Rings : public Datapath {
 protected:
  static constexpr Instance kOwner{kPassthroughSlot, 5};
  static constexpr unsigned kRing = 3;

  Rings() {
    card.attach(kPort, kOwner);
    card.write(Gateway::of(kOwner), hw::passthrough::kRingId, kRing);
  }

  void send(std::size_t count, std::uint16_t port = kPort) {
    bench.play(kToHost, count, [&](std::size_t) { return traffic.plain_frame(port, 48); });
  }

  std::uint32_t next_psn(unsigned ring) {
    card.write(Gateway::rings(), hw::ring::kLoad, ring);
    return card.read(Gateway::rings(), hw::ring::kPsn);
  }
};

TEST_F(Rings, CarryEveryLengthUpTo1024) {
  card.open_ring(kOwner, kRing, 5000);
  for (const bool tagged : {false, true}) {
    sweep(0, 1100, [&](std::size_t size) {
      Datagram datagram = traffic.datagram(kPort, size);
      if (tagged) datagram.tag = traffic.word();
      return encode(datagram, {.trailer = traffic.bytes(traffic.below(8))});
    });
  }
  EXPECT_TRUE(bench.matches_model());
  EXPECT_EQ(bench.counters()["slots.passthrough.n2h.emitted.ring"], 2 * 1025);
  EXPECT_EQ(next_psn(kRing), 2 * 1025);
}

TEST_F(Rings, SpendExactlyTheirCredit) {
  card.open_ring(kOwner, kRing, 0);
  std::uint32_t limit = 0;
  for (const std::uint32_t ignore_credits : {0, 1}) {
    card.write(Gateway::of(kOwner), hw::passthrough::kIgnoreCredits, ignore_credits);
    for (const std::uint32_t more : {0, 1, 2, 3, 17}) {
      card.credit(kOwner, kRing, {.limit = limit += more});
      send(20);
      EXPECT_EQ(bench.scoreboard.delivered(), limit);
    }
  }
  EXPECT_TRUE(bench.matches_model());
}

TEST_F(Rings, ThresholdCountsWhatItCouldNotSend) {
  const Instance threshold{kThresholdSlot, 2};
  card.attach(kPort + 1, threshold);
  card.open_ring(threshold, 9, 10);
  card.write(Gateway::of(threshold), hw::threshold::kRingId, 9);
  card.write(Gateway::of(threshold), hw::threshold::kThreshold, 0x80000000);
  bench.play(kToHost, 100, [&](std::size_t) { return traffic.plain_frame(kPort + 1, 64); });
  EXPECT_TRUE(bench.matches_model());
  EXPECT_TRUE(bench.registers_match(threshold));
  EXPECT_EQ(bench.scoreboard.delivered(), 10);
}

// One of the delays puts the write in the very cycle that spends the last credit.
TEST_F(Rings, RestatingTheLimitGivesNoCredit) {
  constexpr std::uint32_t kDelays = 60;
  card.open_ring(kOwner, kRing, 0);
  for (std::uint32_t delay = 0; delay < kDelays; ++delay) {
    card.credit(kOwner, kRing, {.limit = delay + 1});
    bench.offer(kToHost, traffic.plain_frame(kPort, 60), bench.cycle() + 10);
    bench.run(delay);
    card.credit(kOwner, kRing, {.limit = delay + 1});
    send(1);
  }
  EXPECT_TRUE(bench.matches_model());
  EXPECT_EQ(bench.scoreboard.delivered(), kDelays);
}

TEST_F(Rings, AContextStoredBesideAMessageCountsItOnlyIfItCarriedIt) {
  constexpr std::size_t kPsnAt = 51;
  constexpr std::uint32_t kNewPsn = 500;
  card.open_ring(kOwner, kRing, 1000);
  std::set<std::uint32_t> carried;
  for (Cycle delay = 0; delay < 100; ++delay) {
    card.store_ring(kRing, {.psn = 0});
    card.write(Gateway::rings(), hw::ring::kPsn, kNewPsn);
    bench.offer(kToHost, traffic.plain_frame(kPort, 60), bench.cycle() + 50);
    bench.bridge.run_through(bench.cycle() + delay);
    card.write(Gateway::rings(), hw::ring::kStore, kRing);
    bench.bridge.run_through(bench.cycle() + 1000);

    const auto psn = number_at(bench.sinks[kToHost].take_deliveries().at(0).frame, kPsnAt, 3);
    EXPECT_EQ(next_psn(kRing), psn == kNewPsn ? kNewPsn + 1 : kNewPsn) << "delay " << delay;
    carried.insert(psn);
  }
  EXPECT_EQ(carried, (std::set<std::uint32_t>{0, kNewPsn}));
}

TEST_F(Rings, CreditAndSequenceNumbersWrap) {
  constexpr std::uint32_t kMessages = 70000;
  constexpr std::uint32_t kFirstPsn = (1 << 24) - 1000;
  constexpr std::uint32_t kAhead = 2000;
  card.open_ring(kOwner, kRing, kAhead, {.psn = kFirstPsn});
  bench.play(
      kMessages, [&](Direction, std::size_t) { return traffic.plain_frame(kPort, 46); },
      [&] {
        const std::uint32_t sent = bench.reference.counters().at("n2h.steered");
        card.credit(kOwner, kRing, {.limit = std::min(kMessages, sent + kAhead)});
      });
  send(5);
  EXPECT_TRUE(bench.matches_model());
  EXPECT_EQ(bench.counters()["slots.passthrough.drops.may_not_send"], 5);
  EXPECT_EQ(next_psn(kRing), kMessages - 1000);
}

TEST_F(Rings, All63HaveTheirOwnContextAndCredit) {
  for (const std::uint32_t address : {hw::ring::kSourceMacLow, hw::ring::kSourceIp}) {
    card.write(Gateway::rings(), address, traffic.word());
  }
  for (const std::uint32_t address :
       {hw::ring::kSourceMacHigh, hw::ring::kSourcePort, hw::ring::kDestinationPort}) {
    card.write(Gateway::rings(), address, traffic.below(1 << 16));
  }
  for (unsigned ring = 1; ring < hw::card::kRings; ++ring) {
    const Instance owner{ring % 2 == 0 ? kPassthroughSlot : kThresholdSlot, 64 - ring};
    card.attach(kPort + ring, owner);
    card.write(Gateway::of(owner), *bench.bridge.ikernels()[owner.slot].ring_register, ring);
    card.open_ring(owner, ring, ring,
                   {traffic.bits() >> 16, traffic.word(), traffic.below(1 << 24), 1000 * ring});
  }
  bench.play(kToHost, 8000, [&](std::size_t) {
    return traffic.sound_frame(kPort + traffic.between(1, 63), traffic.between(42, 150));
  });
  EXPECT_TRUE(bench.matches_model());
  for (unsigned ring = 1; ring < hw::card::kRings; ++ring) EXPECT_EQ(next_psn(ring), 1001 * ring);
}

TEST_F(Rings, ServeOnlyTheirOwner) {
  const Instance neighbour{kPassthroughSlot, kOwner.id + 8};
  const Instance stranger{kThresholdSlot, kOwner.id};
  card.attach(kPort + 1, neighbour);
  card.attach(kPort + 2, stranger);
  card.write(Gateway::of(neighbour), hw::passthrough::kRingId, kRing);
  card.write(Gateway::of(stranger), hw::threshold::kRingId, kRing);
  card.open_ring(kOwner, kRing, 100);
  send(3, kPort + 1);
  send(3, kPort + 2);
  EXPECT_EQ(bench.scoreboard.delivered(), 0);

  // Without `owned`, as on NICA, the whole slot may send.
  card.credit(kOwner, kRing, {.limit = 100, .owned = false});
  send(3, kPort + 1);
  send(3, kPort + 2);
  EXPECT_EQ(bench.scoreboard.delivered(), 3);
  EXPECT_TRUE(bench.matches_model());
}

TEST_F(Rings, StartAfreshAfterClosing) {
  card.write(Gateway::of(kOwner), hw::passthrough::kIgnoreCredits, 1);
  card.open_ring(kOwner, kRing, 100);
  send(7);
  card.credit(kOwner, kRing, {.limit = 100, .close = true});
  send(7);
  card.open_ring(kOwner, kRing, 4, {.qp_number = 2});
  send(7);
  EXPECT_TRUE(bench.matches_model());
  EXPECT_EQ(bench.scoreboard.delivered(), 7 + 4);
  EXPECT_EQ(next_psn(kRing), 4);
}

TEST_F(Rings, CreditForARingThatDoesNotExistReachesNoOther) {
  card.open_ring(kOwner, kRing, 0);
  card.credit(kOwner, hw::card::kRings + kRing, {.limit = 100});
  send(3);
  EXPECT_TRUE(bench.matches_model());
  EXPECT_EQ(bench.scoreboard.delivered(), 0);
}

}  // namespace
}  // namespace nicasim::kit
