// The summaries behind timeline.json stay small, and keep what matters.

#include <gtest/gtest.h>

#include <tuple>

#include "sim/observe/report/packet_traces.h"
#include "sim/observe/report/series.h"

namespace nicasim::report {
namespace {

using namespace std::chrono_literals;

Bin merged(const Series& series) {
  Bin all{};
  for (const Bin& bin : series) all.merge(bin);
  return all;
}

TEST(Series, CoarsenTogetherAndLoseNoValue) {
  SeriesSet set;
  Series& busy = set.make();
  Series& quiet = set.make();
  set.add(quiet, 70ms, 5);
  for (int i = 0; i < 100'000; ++i) set.add(busy, i * 1us, i == 777 ? 1e6 : i % 10);

  EXPECT_LE(busy.size(), SeriesSet::kMaxBins);
  EXPECT_GT(busy.size(), SeriesSet::kMaxBins / 2);
  const Bin all = merged(busy);
  EXPECT_EQ(std::tuple(all.count, all.sum, all.min, all.max, all.last),
            std::tuple(100'000, 450'000 - 7 + 1e6, 0, 1e6, 9));
  EXPECT_EQ(busy[777us / set.interval()].max, 1e6);
  EXPECT_EQ(quiet.at(0).index, 70ms / set.interval());
}

TEST(Series, KeepTheDetailOfBurstsThatAreFarApart) {
  SeriesSet set;
  Series& series = set.make();
  for (const Time start : {Time(0s), Time(2400h)}) {
    for (int i = 0; i < 500; ++i) set.add(series, start + i * 100ns, 1);
  }
  EXPECT_EQ(series.size(), 1000);
}

TEST(Series, ShareAnAmountOutOverItsTimeEvenWhenThatGoesBack) {
  SeriesSet set;
  Series& series = set.make();
  set.add(series, 500ns, 0);
  set.spread(series, 15ns, 75ns, 600);

  ASSERT_EQ(series.size(), 4);
  for (const auto& [index, amount] : {std::pair(0, 100), {1, 250}, {2, 250}}) {
    EXPECT_EQ(series[index].index, index);
    EXPECT_DOUBLE_EQ(series[index].sum, amount);
    EXPECT_EQ(series[index].count, index == 2);
  }
}

TEST(Histogram, PutsEachValueInANarrowBucketThatHoldsIt) {
  for (std::uint64_t value = 0; value < std::uint64_t{1} << 62; value += 1 + value / 100) {
    Histogram histogram;
    histogram.add(value);
    const Histogram::Bucket bucket = histogram.buckets().at(0);
    ASSERT_TRUE(bucket.least <= value && value <= bucket.most) << value;
    ASSERT_LE(bucket.most - bucket.least, value < 128 ? 0 : value / 50) << value;
  }
}

TEST(PacketTraces, KeepEveryPacketOfAShortRun) {
  PacketTraces traces;
  for (std::uint32_t id = 1; id <= 4096; ++id) traces.follow(id).add({}, false);
  EXPECT_EQ(traces.finish().size(), 4096);
}

TEST(PacketTraces, KeepTheRareAndAnEvenSampleOfALongRun) {
  constexpr std::uint32_t kPackets = 200'000, kDropped = 150'001, kSlow = 90'001, kStuck = 70'001;
  PacketTraces traces;
  for (std::uint32_t id = 1; id <= kPackets; ++id) {
    PacketTrace& trace = traces.follow(id);
    trace.add({.point = id == kDropped}, id == kDropped);
    trace.longest_transit = id == kSlow ? 1000 : 20;
    trace.queued = id == kStuck;
  }
  EXPECT_EQ(traces.find(kPackets - 2 * PacketTraces::kFollowed), nullptr);
  ASSERT_NE(traces.find(kStuck), nullptr);
  traces.find(kStuck)->add({.point = 2}, false);

  const auto kept = traces.finish();
  EXPECT_LT(kept.size(), 4400);
  for (const std::uint32_t id : {1U, 1024U, kDropped, kSlow, kStuck})
    EXPECT_TRUE(kept.contains(id));
  std::array<int, 4> by_time{}, by_remainder{};
  for (auto each = kept.upper_bound(kPackets / 5); each != kept.end(); ++each) {
    ++by_time[(each->first - 1) / (kPackets / 5) - 1];
    ++by_remainder[each->first % 4];
  }
  for (const int count : by_time) EXPECT_NEAR(count, 618, 30);
  for (const int count : by_remainder) EXPECT_NEAR(count, 618, 30);
}

TEST(PacketTrace, OfAPacketThatGoesRoundForEverStopsGrowing) {
  PacketTrace trace;
  for (int i = 0; i < 1000; ++i) trace.add({}, false);
  EXPECT_EQ(trace.entries.size(), PacketTrace::kMaxEntries);
  EXPECT_EQ(trace.entries_left_out, 1000 - PacketTrace::kMaxEntries);
}

}  // namespace
}  // namespace nicasim::report
