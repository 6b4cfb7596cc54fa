#include "sim/run/feed/player.h"

#include <algorithm>
#include <utility>

namespace nicasim::feed {
namespace {

// Frames due this soon are handed to their cable together, which saves an alarm for each.
constexpr std::chrono::nanoseconds kLookAhead{500};

}  // namespace

Player::Player(Scheduler& scheduler, Transmitter& host, Transmitter& net, Timing timing)
    : scheduler_(scheduler),
      host_(host),
      net_(net),
      timing_(timing),
      alarm_(scheduler.make_alarm([this] { send_due(); })) {
  host_.on_resume([this] { send_due(); });
  net_.on_resume([this] { send_due(); });
}

void Player::play(Playlist playlist) {
  playlist_ = std::move(playlist);
  next_time_ = scheduler_.now();
  load_next();
  alarm_->set(next_time_);
}

void Player::send_due() {
  const Time now = scheduler_.now();
  for (; next_; load_next()) {
    Transmitter& cable = next_->side == Side::kHost ? host_ : net_;
    if (cable.paused()) return;
    const Time departure = std::max({now, next_time_, last_departure_, cable.free_at()});
    if (departure > now + kLookAhead) {
      alarm_->set(departure);
      return;
    }
    cable.send(Frame{.bytes = std::move(next_->bytes)}, departure);
    last_departure_ = departure;
  }
}

void Player::load_next() {
  next_ = playlist_->next();
  if (next_ && timing_ == Timing::kRecorded) next_time_ += playable(next_->gap);
}

Time Player::playable(std::chrono::nanoseconds gap) {
  if (gap <= kLongestGap && next_time_ < kHorizon) return gap;
  if (gap.count() != 0) ++gaps_shortened_;
  return next_time_ < kHorizon ? Time(kShortenedGap) : Time(0);
}

}  // namespace nicasim::feed
