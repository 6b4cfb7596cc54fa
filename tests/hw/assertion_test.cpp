// The assertions of hw/lib/assert.svh can fail, and a failure names the broken promise.

#include <Vstream_checker.h>
#include <gmock/gmock.h>

#include "sim/rtl/runtime/hooks.h"
#include "tests/hw/slots.h"

namespace nicasim::kit {
namespace {

using testing::HasSubstr;
using testing::Optional;

struct StreamCycle {
  bool valid = false;
  bool ready = false;
  bool payload = false;
  bool reset = false;
};

constexpr StreamCycle kStalled{.valid = true};

// The first assertion that fails when a stream does this after reset.
std::optional<std::string> check_stream(std::vector<StreamCycle> cycles, bool debug = true) {
  fpga::RtlContext rtl;
  if (debug) rtl.check_debug_assertions();
  Vstream_checker checker(&rtl.activate());
  cycles.insert(cycles.begin(), {.reset = true});
  for (const StreamCycle& cycle : cycles) {
    checker.rst_i = cycle.reset;
    checker.valid_i = cycle.valid;
    checker.ready_i = cycle.ready;
    checker.payload_i = cycle.payload;
    for (const int level : {0, 1}) {
      checker.clk_i = level;
      checker.eval();
    }
  }
  return fpga::take_rtl_failure();
}

TEST(StreamChecker, AllowsAChangeAfterATransfer) {
  EXPECT_EQ(check_stream({kStalled, kStalled, {.valid = true, .ready = true}, {.payload = true}}),
            std::nullopt);
}

TEST(StreamChecker, AllowsAResetDuringAStall) {
  EXPECT_EQ(check_stream({kStalled, {.reset = true}, {}}), std::nullopt);
}

TEST(StreamChecker, CatchesAWithdrawnOffer) {
  EXPECT_THAT(check_stream({kStalled, {}}), Optional(HasSubstr("valid_is_held_until_ready")));
}

TEST(StreamChecker, CatchesAChangedPayload) {
  EXPECT_THAT(check_stream({kStalled, {.valid = true, .ready = true, .payload = true}}),
              Optional(HasSubstr("payload_is_held_until_ready")));
}

TEST(DebugAssertion, IsOffByDefault) {
  EXPECT_EQ(check_stream({kStalled, {}}, /*debug=*/false), std::nullopt);
}

TEST(DebugAssertion, IsCheckedInEveryBench) {
  Bench bench(with_rogue());
  EXPECT_THAT([&] { bench.card.write(Gateway::of({kRogueSlot}), rogue::kBreakPromise, 1); },
              testing::ThrowsMessage<fpga::RtlFault>(
                  HasSubstr("rogue.slot.u_ikernel.the_rogue_keeps_its_promise")));
}

}  // namespace
}  // namespace nicasim::kit
