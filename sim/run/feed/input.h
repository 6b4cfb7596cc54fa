#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "sim/core/declared_counters.h"
#include "sim/observe/trace/capture_reader.h"

namespace nicasim::feed {

struct InputCounters {
  NICASIM_COUNTER(frames, "frames", "Frames that could be played.");
  NICASIM_COUNTER(checksums_fixed, "checksums_fixed",
                  "Frames whose checksums `--fix-checksums` changed.");
  NICASIM_COUNTER(out_of_order, "out_of_order",
                  "Frames whose timestamps go backwards. They were played in the file's order.");
};

// One capture file, made ready to play: its frames come in the file's order, and their timestamps
// never go back.
class Input {
 public:
  Input(const std::filesystem::path& path, bool fix_checksums);

  // Null at the end.
  const trace::CapturedFrame* peek();
  // Only after peek() has shown a frame.
  trace::CapturedFrame take();

  const std::filesystem::path& path() const { return path_; }
  // The file is damaged, or has records and none that can be played.
  bool unusable() const;
  Counters counters() const;
  std::vector<std::string> problems() const;

 private:
  std::chrono::nanoseconds keep_order(std::chrono::nanoseconds recorded);

  std::filesystem::path path_;
  trace::CaptureReader reader_;
  bool fix_checksums_;
  std::optional<trace::CapturedFrame> next_;
  std::chrono::nanoseconds previous_recorded_{};
  std::chrono::nanoseconds previous_played_{};
  std::uint64_t frames_ = 0;
  std::uint64_t checksums_fixed_ = 0;
  std::uint64_t out_of_order_ = 0;
};

}  // namespace nicasim::feed
