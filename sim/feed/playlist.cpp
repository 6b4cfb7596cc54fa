#include "sim/feed/playlist.h"

#include <utility>

namespace nicasim::feed {

Playlist::Playlist(Input* host, Input* net, std::uint64_t passes)
    : host_(host), net_(net), repeats_left_(passes - 1) {}

std::optional<Cue> Playlist::next() {
  std::optional<Cue> cue = merge_next();
  if (!cue) return repeat_next();
  if (repeats_left_ != 0) kept_.push_back(*cue);
  return cue;
}

std::optional<Cue> Playlist::merge_next() {
  const trace::CapturedFrame* const host = host_ != nullptr ? host_->peek() : nullptr;
  const trace::CapturedFrame* const net = net_ != nullptr ? net_->peek() : nullptr;
  if (host == nullptr && net == nullptr) {
    host_ = net_ = nullptr;
    return std::nullopt;
  }
  const bool from_host = net == nullptr || (host != nullptr && host->timestamp <= net->timestamp);
  trace::CapturedFrame frame = (from_host ? host_ : net_)->take();
  const auto gap = frame.timestamp - previous_timestamp_.value_or(frame.timestamp);
  previous_timestamp_ = frame.timestamp;
  return Cue{from_host ? Side::kHost : Side::kNet, gap, std::move(frame.bytes)};
}

std::optional<Cue> Playlist::repeat_next() {
  if (repeats_left_ == 0 || kept_.empty()) return std::nullopt;
  const Cue& cue = kept_[position_];
  if (++position_ == kept_.size()) {
    position_ = 0;
    --repeats_left_;
  }
  return cue;
}

}  // namespace nicasim::feed
