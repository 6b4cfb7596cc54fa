#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <vector>

#include "sim/run/feed/input.h"

namespace nicasim::feed {

enum class Side { kHost, kNet };

struct PlaylistEntry {
  Side side;
  std::chrono::nanoseconds gap;  // as recorded, since the entry before
  std::vector<std::uint8_t> bytes;
};

// The frames of both inputs merged by time, the host's first on a tie, a number of times over.
// A single pass is streamed. For more, the frames are first read into memory.
class Playlist {
 public:
  static constexpr std::size_t kMostKeptBytes = 1 << 30;

  // Either input may be null. Throws std::invalid_argument if there is too much to keep.
  Playlist(Input* host, Input* net, std::uint64_t passes);

  std::optional<PlaylistEntry> next();

 private:
  std::optional<PlaylistEntry> merge_next();
  std::optional<PlaylistEntry> repeat_next();

  Input* host_;
  Input* net_;
  std::uint64_t passes_left_ = 0;  // over kept_
  std::optional<std::chrono::nanoseconds> previous_timestamp_;
  std::vector<PlaylistEntry> kept_;
  std::size_t position_ = 0;
};

}  // namespace nicasim::feed
