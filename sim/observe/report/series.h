// Summaries of values whose size does not grow with their number.
#pragma once

#include <cstdint>
#include <deque>
#include <vector>

#include "sim/core/time.h"

namespace nicasim::report {

// The values of one interval of time.
struct Bin {
  std::int64_t index;
  std::uint64_t count = 0;
  double sum = 0;
  double min = 0;
  double max = 0;
  double last = 0;

  void merge(const Bin& later);
};

// Only the intervals that had a value, in order. So a quiet stretch costs nothing, and bursts far
// apart keep their detail.
using Series = std::vector<Bin>;

// Series that share the length of their intervals, which doubles when one of them has too many.
class SeriesSet {
 public:
  static constexpr std::size_t kMaxBins = 2048;

  // It lasts as long as the set.
  Series& make() { return all_.emplace_back(); }
  Time interval() const { return interval_; }

  void add(Series& series, Time time, double value);
  // Counts one value at `end`, and shares its amount out over the time from `start`.
  void spread(Series& series, Time start, Time end, double amount);

 private:
  static void merge(Series& series, const Bin& bin);
  void limit(const Series& grown);

  std::deque<Series> all_;
  Time interval_ = std::chrono::nanoseconds(25);
};

// Counts of whole numbers: exact below 128, and from there in buckets less than 2% wide.
class Histogram {
 public:
  struct Bucket {
    std::uint64_t least;
    std::uint64_t most;
    std::uint64_t count;
  };

  void add(std::uint64_t value);
  // Those that are not empty, in order.
  std::vector<Bucket> buckets() const;

 private:
  std::vector<std::uint64_t> counts_;
};

}  // namespace nicasim::report
