#include "sim/run/feed/input.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "sim/run/feed/fix_checksums.h"

namespace nicasim::feed {
namespace {

// A smaller step back is jitter between receive queues. A larger one is a clock that was set, or
// captures joined end to end, and the frames after it keep their spacing.
constexpr std::chrono::seconds kClockStep{1};

}  // namespace

Input::Input(const std::filesystem::path& path, bool fix_checksums)
    : path_(path), reader_(path), fix_checksums_(fix_checksums) {}

const trace::CapturedFrame* Input::peek() {
  if (!next_) {
    next_ = reader_.next();
    if (!next_) return nullptr;
    ++frames_;
    next_->timestamp = keep_order(next_->timestamp);
    if (fix_checksums_ && fix_checksums(next_->bytes)) ++checksums_fixed_;
  }
  return &*next_;
}

trace::CapturedFrame Input::take() {
  return std::exchange(next_, std::nullopt).value();
}

std::chrono::nanoseconds Input::keep_order(std::chrono::nanoseconds recorded) {
  const auto step = recorded - previous_recorded_;
  if (step.count() < 0) {
    ++out_of_order_;
    if (-step >= kClockStep) previous_recorded_ = recorded;
  } else {
    previous_recorded_ = recorded;
    previous_played_ += std::min(step, std::chrono::nanoseconds::max() - previous_played_);
  }
  return previous_played_;
}

bool Input::unusable() const {
  return reader_.damaged() || (frames_ == 0 && !reader_.problems().empty());
}

Counters Input::counters() const {
  Counters counters = reader_.counters();
  counters.merge(counters_of(InputCounters{
      .frames = frames_, .checksums_fixed = checksums_fixed_, .out_of_order = out_of_order_}));
  return counters;
}

std::vector<std::string> Input::problems() const {
  std::vector<std::string> lines = reader_.problems();
  if (out_of_order_ != 0) {
    lines.push_back(
        fmt::format("{}: the timestamps of {} of {} frames go backwards; they were played in the "
                    "file's order. Wireshark's `reordercap IN OUT` sorts a capture by time",
                    path_.string(), out_of_order_, frames_));
  }
  return lines;
}

}  // namespace nicasim::feed
