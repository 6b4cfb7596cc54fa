#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "sim/core/scheduler.h"
#include "sim/core/transmitter.h"
#include "sim/run/feed/playlist.h"

namespace nicasim::feed {

enum class Timing { kRecorded, kLineRate };

// Sends a playlist from the two ends of the FPGA's cables. Frames leave in the playlist's order, so
// one that is held back delays those behind it, on both sides.
class Player {
 public:
  // Simulated time ends after 106 days, which captures of different dates would soon use up.
  static constexpr std::chrono::hours kLongestGap{24};
  static constexpr std::chrono::days kHorizon{100};
  static constexpr std::chrono::seconds kShortenedGap{1};

  Player(Scheduler& scheduler, Transmitter& host, Transmitter& net, Timing timing);

  // Starts now. The playlist before must have finished.
  void play(Playlist playlist);
  bool finished() const { return !next_; }

  std::uint64_t gaps_shortened() const { return gaps_shortened_; }

 private:
  void send_due();
  void load_next();
  Time playable(std::chrono::nanoseconds gap);

  Scheduler& scheduler_;
  Transmitter& host_;
  Transmitter& net_;
  Timing timing_;
  std::unique_ptr<Alarm> alarm_;
  std::optional<Playlist> playlist_;
  std::optional<PlaylistEntry> next_;
  Time next_time_{0};
  Time last_departure_{0};
  std::uint64_t gaps_shortened_ = 0;
};

}  // namespace nicasim::feed
