#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <vector>

#include "sim/feed/input.h"

namespace nicasim::feed {

enum class Side { kHost, kNet };

struct Cue {
  Side side;
  std::chrono::nanoseconds gap;  // as recorded, since the cue before
  std::vector<std::uint8_t> bytes;
};

// The frames of both inputs merged by time, the host's first on a tie, a number of times over.
// They are streamed, and kept in memory only if they will be needed again.
class Playlist {
 public:
  // Either input may be null.
  Playlist(Input* host, Input* net, std::uint64_t passes);

  std::optional<Cue> next();

 private:
  std::optional<Cue> merge_next();
  std::optional<Cue> repeat_next();

  Input* host_;
  Input* net_;
  std::uint64_t repeats_left_;
  std::optional<std::chrono::nanoseconds> previous_timestamp_;
  std::vector<Cue> kept_;
  std::size_t position_ = 0;
};

}  // namespace nicasim::feed
