// Each rule of hw/shell/slot/ikernel_checker.sv, against an ikernel that breaks it.

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "tests/hw/slots.h"

namespace nicasim::kit {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr Cycle kPatienceCycles = 1 << 16;

// The values of the rogue's `break_stream`.
enum Breach : std::uint32_t { kShort = 1, kLong, kEmptyEnd, kUnfinished, kTowardNet = 8 };

class Checker : public testing::Test {
 protected:
  explicit Checker(bool skip_idle = true)
      : bench({.skip_idle = skip_idle, .ikernels = {NICASIM_ROGUE_PLUGIN}}) {
    bench.card.enable();
    bench.card.attach(kPort, Instance{});
  }

  void set(std::uint32_t address, std::uint32_t value) {
    bench.card.write(Gateway::of({}), address, value);
  }

  void expect_fault(const char* port, const char* rule, const std::function<void()>& provoke) {
    try {
      provoke();
      ADD_FAILURE() << "no fault";
    } catch (const fpga::RtlFault& fault) {
      EXPECT_THAT(fault.what(), AllOf(HasSubstr(fmt::format("in cycle {}:", bench.cycle())),
                                      HasSubstr("fpga rogue.slot"), HasSubstr(breach(port, rule))));
    }
  }

  static std::string warnings(const std::function<void()>& provoke) {
    testing::internal::CaptureStderr();
    EXPECT_NO_THROW(provoke());
    return testing::internal::GetCapturedStderr();
  }

  // Just one, in a cycle of the provocation but none of its first `after`.
  void expect_warning(const char* port, const char* rule, const std::function<void()>& provoke,
                      Cycle after = 0) {
    const Cycle start = bench.cycle();
    const std::string text = warnings(provoke);
    ASSERT_THAT(text, AllOf(ContainsRegex("^nicasim: warning in cycle [0-9]+: fpga rogue.slot"),
                            HasSubstr(breach(port, rule))));
    EXPECT_EQ(std::ranges::count(text, '\n'), 1) << text;
    const Cycle named = std::stoull(text.substr(text.find_first_of("0123456789")));
    EXPECT_GT(named, start + after);
    EXPECT_LE(named, bench.cycle());
  }

  static std::string breach(const char* port, const char* rule) {
    return fmt::format("port {} breaks the rule {}", port, rule);
  }

  void send(Direction direction, Cycle then_run = 200) {
    bench.offer(direction, traffic.plain_frame(kPort, 200));
    bench.run(then_run);
  }

  Bench bench;
  Traffic traffic{1};
};

TEST_F(Checker, IsSilentAboutWhatTheContractsAllow) {
  EXPECT_THAT(warnings([&] {
                set(rogue::kStutter, 1);
                set(rogue::kPause, kPatienceCycles + 5000);
                for (int i = 0; i < 2; ++i) send(kToHost);
                bench.run(3 * kPatienceCycles);
                set(rogue::kPause, 0);
                bench.card.access(Gateway::of({}), rogue::kDram);
                bench.block_outputs(kPatienceCycles + 5000);
                for (int i = 0; i < 600; ++i) send(kToHost, 8);
                bench.drain();
              }),
              IsEmpty());
}

TEST_F(Checker, CatchesAShortBeat) {
  expect_fault("to_host", "only_the_last_beat_is_short", [&] { set(rogue::kBreakStream, kShort); });
}

TEST_F(Checker, CatchesALongBeat) {
  expect_fault("to_net", "no_beat_is_long", [&] { set(rogue::kBreakStream, kLong | kTowardNet); });
}

TEST_F(Checker, CatchesAnEmptyBeatAtTheEndOfAPayload) {
  expect_fault("to_host", "only_an_empty_payload_has_an_empty_beat",
               [&] { set(rogue::kBreakStream, kEmptyEnd); });
}

TEST_F(Checker, CatchesARefusedClear) {
  set(rogue::kBreakClear, 1);
  expect_fault("registers", "clear_succeeds", [&] { set(hw::gateway::kClearAddress, 0); });
}

TEST_F(Checker, CatchesAnIgnoredClear) {
  set(rogue::kBreakClear, 2);
  expect_fault("registers", "clear_succeeds", [&] { set(hw::gateway::kClearAddress, 0); });
}

// The slot's clock stops, and the lie shows once something else makes it run.
TEST_F(Checker, CatchesWorkDoneWhileIdle) {
  set(rogue::kLie, 30);
  send(kToHost);
  expect_fault("status", "idle_means_at_rest", [&] { bench.counters(); });
}

class CheckerWithoutSkipping : public Checker {
 protected:
  CheckerWithoutSkipping() : Checker(false) {}
};

TEST_F(CheckerWithoutSkipping, CatchesWorkDoneWhileIdleAsItHappens) {
  set(rogue::kLie, 1000);
  const Cycle start = bench.cycle();
  expect_fault("status", "idle_means_at_rest", [&] { send(kToHost, 2000); });
  EXPECT_NEAR(bench.cycle() - start, 1020, 20);
}

TEST_F(Checker, WarnsOfAnAccessWithoutAnAnswer) {
  set(rogue::kBusyCycles, hw::gateway::kTimeoutCycles);
  expect_warning(
      "registers", "an_access_is_answered",
      [&] {
        for (int i = 0; i < 2; ++i) bench.card.access(Gateway::of({}), rogue::kSlow);
      },
      hw::gateway::kTimeoutCycles);
}

TEST_F(Checker, WarnsAtOnceOfInputLeftByAnIdleIkernel) {
  set(rogue::kStall, 1);
  expect_warning("from_host", "input_is_read", [&] { send(kToNet); });
  expect_warning("from_net", "input_is_read", [&] {
    for (int i = 0; i < 3; ++i) send(kToHost);
  });
}

TEST_F(Checker, WarnsInTimeOfInputLeftByABusyIkernel) {
  set(rogue::kStall, 1);
  set(rogue::kSpin, 1);
  expect_warning(
      "from_net", "input_is_read", [&] { send(kToHost, kPatienceCycles + 100); },
      kPatienceCycles - 100);
}

TEST_F(Checker, WarnsOfAPacketLeftHalfSent) {
  expect_warning("to_net", "a_packet_is_finished",
                 [&] { set(rogue::kBreakStream, kUnfinished | kTowardNet); });
}

TEST_F(Checker, WarnsOfAMemoryResponseLeftWaiting) {
  bench.card.map_dram({}, 0, 12);
  expect_warning("dram", "responses_are_taken", [&] {
    set(rogue::kAbandon, 1);
    set(rogue::kDramFlood, 1);
    bench.run(500);
  });
}

TEST_F(Checker, WarnsOfWorkThatNeverEnds) {
  set(rogue::kSpin, 1);
  expect_warning(
      "status", "work_ends", [&] { bench.run(kPatienceCycles + 100); }, kPatienceCycles - 100);
}

}  // namespace
}  // namespace nicasim::kit
