// The event monitor, and the events that a simulation can follow.

#include <algorithm>

#include "sim/models/fpga/shell_events.h"
#include "tests/hw/mixed_load.h"
#include "tests/hw/single_top.h"
#include "tests/hw/slots.h"

namespace nicasim::kit {
namespace {

namespace monitor = hw::monitor;

using Lines = std::array<std::uint32_t, monitor::kSources>;
using Entries = std::vector<std::pair<Cycle, Lines>>;

constexpr Lines kNothing{};
constexpr Lines kEverything{~0U, ~0U, ~0U, ~0U, ~0U, ~0U, ~0U, ~0U, ~0U};

class MonitorBench : public Bench {
 public:
  explicit MonitorBench(const BenchConfig& config = {}) : Bench(config), load_(card, config.seed) {}

  std::uint32_t get(std::uint32_t offset) { return bridge.read(hw::card::kMonitorBase + offset); }
  void set(std::uint32_t offset, std::uint32_t value) {
    bridge.write(hw::card::kMonitorBase + offset, value);
  }
  std::uint32_t status(hw::Field field) { return field.decode(get(monitor::kStatus)); }

  void arm(const Lines& select, const Lines& trigger = kNothing, std::uint32_t after = 0) {
    set(monitor::kArm, 0);
    for (unsigned source = 0; source < monitor::kSources; ++source) {
      set(monitor::kSelect + 4 * source, select[source]);
      set(monitor::kTrigger + 4 * source, trigger[source]);
    }
    set(monitor::kAfter, after);
    set(monitor::kArm, 1);
  }

  Entries entries() {
    Entries all(status(monitor::kStatusEntries));
    std::uint32_t index = 0;
    for (auto& [stamp, lines] : all) {
      set(monitor::kLoad, index++);
      const std::uint32_t high = get(monitor::kStampHigh);
      stamp = Cycle{monitor::kStampHighCycle.decode(high)} << 32 | get(monitor::kStampLow);
      for (unsigned source = 0; source < monitor::kSources; ++source) {
        if ((monitor::kStampHighSources.decode(high) >> source & 1) == 0) continue;
        lines[source] = get(monitor::kLines + 4 * source);
      }
    }
    return all;
  }

  // From now on `followed` gets what the monitor would record of everything.
  void follow() {
    bridge.observe([this](const fpga::ShellEvent& event) {
      if (followed.empty() || followed.back().first != event.cycle) {
        followed.emplace_back(event.cycle, kNothing);
      }
      followed.back().second[event.kind.source] |= 1U << event.kind.bit;
    });
  }

  // In bursts, with silence between them.
  void send(std::size_t frames) {
    for (std::size_t i = 0; i < frames; ++i) {
      offer(kDirections[i % 2], load_.frame());
      if (i % 6 == 5) run(1000);
    }
    drain();
  }

  void overload() {
    for (int i = 0; i < 1500; ++i) offer(kDirections[i % 2], load_.frame());
    block_outputs(8000);
    drain();
  }

  Entries followed;

 private:
  MixedLoad load_;
};

Lines line(std::string_view name) {
  Lines lines{};
  for (const hw::EventLine& each : hw::path_lines(hw::Way::kToHost)) {
    if (each.name == name) lines[each.source] = 1U << each.bit;
  }
  return lines;
}

TEST(ShellEvents, AddUpToTheCountersOfTheSameName) {
  MonitorBench bench({.gaps = 0.1, .stalls = 0.2});
  Counters events;
  const auto& kinds =
      bench.bridge.observe([&](const fpga::ShellEvent& event) { ++events[event.kind.name]; });
  bench.send(300);
  bench.overload();

  Counters counters = bench.counters();
  ASSERT_GT(counters["n2h.drops.overflow"], 0);
  for (const auto& [name, count] : counters) {
    if (name.ends_with(".bytes") || name.find(".received.") != std::string::npos) continue;
    EXPECT_EQ(events[name], count) << name;
  }
  for (const fpga::EventKind& kind : kinds) {
    if (kind.drop) {
      EXPECT_EQ(events[kind.name], counters[kind.name]) << kind.name;
    }
  }
  for (const std::string port : {"n2h.output.", "h2n.output."}) {
    EXPECT_GT(events[port + "stalled"], 0);
    EXPECT_EQ(events[port + "stalled"], events[port + "resumed"]);
  }
  EXPECT_GT(events["h2n.input.held"], 0);
  EXPECT_EQ(events["h2n.input.held"], events["h2n.input.released"]);
  EXPECT_EQ(events["n2h.input.held"], 0);
}

TEST(ShellEvents, FollowAPacketFromPortToPort) {
  Bench bench({.ikernels = {"echo"}});
  bench.card.enable();
  bench.card.attach(kPort, Instance{0, 3});
  std::vector<std::string> steps;
  std::vector<Cycle> cycles;
  Traffic traffic(1);
  bench.offer(kToHost, traffic.plain_frame(kPort, 100));
  bench.drain();
  const std::uint32_t id = bench.offer(kToHost, traffic.plain_frame(kPort, 200));
  bench.bridge.observe([&](const fpga::ShellEvent& event) {
    EXPECT_EQ(event.packet, id) << event.kind.name;
    if (event.kind.step > hw::Step::kJudged) {
      EXPECT_EQ(event.traffic_class, 3) << event.kind.name;
    }
    steps.push_back(event.kind.name + " " + std::to_string(event.bytes));
    cycles.push_back(event.cycle);
  });
  bench.drain();

  ASSERT_EQ(steps, (std::vector<std::string>{
                       "n2h.entered 0", "n2h.steered 200", "slots.echo.n2h.accepted 158",
                       "slots.echo.n2h.consumed 158", "slots.echo.h2n.emitted.udp 158",
                       "slots.echo.h2n.forwarded 158", "h2n.built 200",
                       "h2n.sent.class3.frames 200", "h2n.left 200"}));
  EXPECT_EQ(cycles.back(), bench.sinks[kToNet].transfers().back().cycle);
}

TEST(ShellEvents, TellWhenARingSpendsItsLastCredit) {
  Bench bench({.ikernels = {"passthrough"}});
  const Instance owner{0, 1};
  bench.card.enable();
  bench.card.attach(kPort, owner);
  bench.card.open_ring(owner, 1, 3);
  bench.card.write(Gateway::of(owner), hw::passthrough::kRingId, 1);
  std::size_t sent = 0;
  std::vector<std::size_t> out_after;
  bench.bridge.observe([&](const fpga::ShellEvent& event) {
    if (event.kind.name == "slots.passthrough.ring_out_of_credit") out_after.push_back(sent);
  });
  Traffic traffic(1);
  while (++sent <= 5) {
    bench.offer(kToHost, traffic.plain_frame(kPort, 100));
    bench.drain();
  }
  EXPECT_EQ(out_after, std::vector<std::size_t>{3});
}

TEST(ShellEvents, ChangeNothingByBeingFollowedOrRecorded) {
  const auto run = [](bool followed, bool armed) {
    MonitorBench bench({.stalls = 0.2});
    if (followed) bench.follow();
    bench.arm(kEverything);
    bench.set(monitor::kArm, armed);
    bench.send(100);
    return std::tuple(bench.sinks[kToHost].transfers(), bench.sinks[kToNet].transfers(),
                      armed ? 0 : bench.bridge.cycles_evaluated());
  };
  const auto plain = run(false, false);
  EXPECT_TRUE(run(true, false) == plain);
  const auto recorded = run(false, true);
  EXPECT_TRUE(std::get<0>(recorded) == std::get<0>(plain));
  EXPECT_TRUE(std::get<1>(recorded) == std::get<1>(plain));
}

TEST(Monitor, RecordsEveryEventWithItsCycleHoweverItIsSimulated) {
  const BenchConfig config{.gaps = 0.1, .stalls = 0.2, .ikernels = shipped_ikernels()};
  const auto record = [](MonitorBench& bench) {
    bench.arm(kEverything);
    bench.send(60);
    return bench.entries();
  };
  MonitorBench followed(config);
  followed.follow();
  const Entries expected = record(followed);
  ASSERT_GT(expected.size(), 200);
  EXPECT_EQ(expected, followed.followed);

  std::vector variants(4, config);
  variants[1].skip_idle = false;
  variants[2].power_up_seed = 7;
  variants[3].design = make_single_top;
  for (const BenchConfig& variant : variants) {
    MonitorBench bench(variant);
    EXPECT_EQ(record(bench), expected) << "variant " << &variant - variants.data();
  }
}

TEST(Monitor, KeepsTheLatestEntriesAndWholeStamps) {
  MonitorBench bench;
  bench.follow();
  bench.arm(kEverything);
  bench.bridge.run_through(Cycle{5} << 40);
  bench.overload();

  ASSERT_GT(bench.followed.size(), monitor::kEntries);
  EXPECT_EQ(bench.entries(),
            Entries(bench.followed.end() - monitor::kEntries, bench.followed.end()));
  EXPECT_EQ(bench.status(monitor::kStatusRecording), 1);
  EXPECT_EQ(bench.status(monitor::kStatusTriggered), 0);
}

TEST(Monitor, StopsSoManyEntriesAfterTheFirstTrigger) {
  MonitorBench bench;
  bench.follow();
  const Lines trigger = line("n2h.drops.flow_rule");
  for (const std::uint32_t after : {0U, 1U, 500U, monitor::kEntries - 1}) {
    bench.arm(kEverything, trigger, after);
    bench.followed.clear();
    bench.send(200);
    if (after > 1) bench.overload();

    const Entries& all = bench.followed;
    const auto first = std::ranges::find_if(
        all, [&](const auto& entry) { return (entry.second[0] & trigger[0]) != 0; });
    ASSERT_GT(all.end() - first, after + 1);
    const auto end = first + after + 1;
    EXPECT_EQ(bench.entries(),
              Entries(end - std::min<std::ptrdiff_t>(end - all.begin(), monitor::kEntries), end));
    EXPECT_EQ(bench.status(monitor::kStatusRecording), 0);
    EXPECT_EQ(bench.status(monitor::kStatusTriggered), 1);
    EXPECT_EQ(bench.status(monitor::kStatusSinceTrigger), after);
  }
}

TEST(Monitor, KeepsItsSettingsWhileItRecords) {
  MonitorBench bench;
  bench.arm({1}, {2}, 3);
  std::uint32_t expected = 0;
  for (const std::uint32_t setting : {monitor::kSelect, monitor::kTrigger, monitor::kAfter}) {
    bench.set(setting, 99);
    EXPECT_EQ(bench.get(setting), ++expected);
  }
  EXPECT_EQ(bench.get(monitor::kArm), 1);
}

TEST(Monitor, RecordsOnlyWhatWasSelectedAndOnlyWhileArmed) {
  MonitorBench bench;
  const Lines steered = line("n2h.steered");
  bench.send(20);
  EXPECT_TRUE(bench.entries().empty());

  const std::uint64_t before = bench.counters().at("n2h.steered");
  bench.arm(steered, line("n2h.entered"));
  bench.set(monitor::kSelect, ~0U);
  bench.send(60);
  bench.set(monitor::kArm, 0);
  const std::uint64_t meanwhile = bench.counters().at("n2h.steered") - before;
  bench.send(20);

  const Entries entries = bench.entries();
  EXPECT_EQ(entries.size(), meanwhile);
  for (const auto& entry : entries) EXPECT_EQ(entry.second, steered);
}

}  // namespace
}  // namespace nicasim::kit
