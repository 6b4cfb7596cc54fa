#include "sim/core/quantity.h"

#include <gmock/gmock.h>

#include "sim/core/time.h"

namespace nicasim {
namespace {

using namespace std::chrono_literals;

template <typename Parse>
void expect_advice(const Parse& parse, const char* text, const char* advice) {
  EXPECT_THAT([&] { parse(text); },
              testing::ThrowsMessage<std::invalid_argument>(testing::HasSubstr(advice)));
}

TEST(QuantityTest, ReadsTimes) {
  for (const char* text : {"1us", "1\u00b5s", "1 \u03bcs", "1\u00a0us", " 1US ", "1usec", "1e-6s",
                           "1000 nanoseconds", ".001ms"}) {
    EXPECT_EQ(parse_time(text), 1us) << text;
  }
  EXPECT_EQ(parse_time("0"), 0s);
  EXPECT_EQ(parse_time("2 mins"), 120s);
  expect_advice(parse_time, "30", "30ms or 30s");
  expect_advice(parse_time, "5m", "5ms or 5min");
  expect_advice(parse_time, "1,5us", "1.5us");
  expect_advice(parse_time, "", "1.5us");
  expect_advice(parse_time, "-1s", "between 0 and");
}

TEST(QuantityTest, ReadsProbabilities) {
  for (const char* text : {"0.01", "1%", "1 %", "1e-2", "1/100"}) {
    EXPECT_EQ(parse_probability(text), 0.01) << text;
  }
  expect_advice(parse_probability, "5", "5% or 0.05");
  expect_advice(parse_probability, "150%", "between 0 and 1");
  expect_advice(parse_probability, "0,5%", "0.5%");
  expect_advice(parse_probability, "1/0", "1/200");
}

TEST(QuantityTest, ReadsRatesAndFrequencies) {
  for (const char* text : {"100", "100G", "100g", "100 Gb/s", "100Gbps", "100Gbit/s", "100GbE",
                           "100000M", "0.1T", "1e11bps"}) {
    EXPECT_EQ(parse_gbps(text), 100) << text;
  }
  EXPECT_EQ(parse_mbps("2.5G"), 2500);
  EXPECT_EQ(parse_mbps("40"), 40);
  expect_advice(parse_gbps, "10GB/s", "10Gb/s, or 80Gb/s");
  expect_advice(parse_gbps, "100GHz", "is not a rate");
  EXPECT_EQ(parse_megahertz("1.25 GHz"), 1250);
  expect_advice(parse_megahertz, "4ns", "250MHz");
}

}  // namespace
}  // namespace nicasim
