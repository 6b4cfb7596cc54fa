#include "sim/observe/report/series.h"

#include <algorithm>
#include <bit>
#include <utility>

namespace nicasim::report {
namespace {

constexpr unsigned kBucketBits = 6;  // that many bits follow a value's leading one

}  // namespace

void Bin::merge(const Bin& later) {
  sum += later.sum;
  if (later.count == 0) return;
  min = count == 0 ? later.min : std::min(min, later.min);
  max = count == 0 ? later.max : std::max(max, later.max);
  last = later.last;
  count += later.count;
}

void SeriesSet::add(Series& series, Time time, double value) {
  merge(series, {time / interval_, 1, value, value, value, value});
  limit(series);
}

void SeriesSet::spread(Series& series, Time start, Time end, double amount) {
  start = std::clamp(start, Time{0}, end - Time{1});
  const double per_tick = amount / static_cast<double>((end - start).count());
  while (start < end) {
    const std::int64_t index = start / interval_;
    const Time stop = std::min(end, interval_ * (index + 1));
    merge(series, {index, stop == end, per_tick * static_cast<double>((stop - start).count())});
    start = stop;
  }
  limit(series);
}

// Times seldom go back, and never far.
void SeriesSet::merge(Series& series, const Bin& bin) {
  auto after = series.end();
  while (after != series.begin() && after[-1].index > bin.index) --after;
  if (after != series.begin() && after[-1].index == bin.index) {
    after[-1].merge(bin);
  } else {
    series.insert(after, bin);
  }
}

void SeriesSet::limit(const Series& grown) {
  while (grown.size() > kMaxBins) {
    interval_ *= 2;
    for (Series& series : all_) {
      for (Bin bin : std::exchange(series, {})) {
        bin.index /= 2;
        merge(series, bin);
      }
    }
  }
}

void Histogram::add(std::uint64_t value) {
  const unsigned shift = std::bit_width(value >> (kBucketBits + 1));
  const std::size_t index = (std::size_t{shift} << kBucketBits) + (value >> shift);
  if (index >= counts_.size()) counts_.resize(index + 1);
  ++counts_[index];
}

std::vector<Histogram::Bucket> Histogram::buckets() const {
  std::vector<Bucket> buckets;
  for (std::size_t index = 0; index < counts_.size(); ++index) {
    if (counts_[index] == 0) continue;
    const std::size_t shift = std::max<std::size_t>(index >> kBucketBits, 1) - 1;
    const std::uint64_t least = (index - (shift << kBucketBits)) << shift;
    buckets.push_back({least, least + (std::uint64_t{1} << shift) - 1, counts_[index]});
  }
  return buckets;
}

}  // namespace nicasim::report
