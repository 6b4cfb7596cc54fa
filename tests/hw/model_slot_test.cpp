// Ikernels that are C++ models, in the RTL of a slot.

#include <gmock/gmock.h>

#include "tests/hw/mixed_load.h"
#include "tests/hw/slots.h"

namespace nicasim::kit {
namespace {

TEST(ModelsInSlots, DoWhatTheirRtlDoes) {
  Bench bench({.gaps = 0.2,
               .stalls = 0.2,
               .ikernels = {"passthrough.model", "threshold.model", "echo.model"}});
  MixedLoad load(bench.card, 1);
  bench.play(2000, [&](Direction, std::size_t) { return load.frame(); });
  EXPECT_TRUE(bench.matches_model());
  for (const Instance instance : load.instances()) EXPECT_TRUE(bench.registers_match(instance));
}

}  // namespace
}  // namespace nicasim::kit
