#include "sim/models/nic/streams.h"

#include <algorithm>
#include <bit>

#include "sim/core/log.h"
#include "sim/models/nic/counters.h"
#include "sim/rtl/rtl_context.h"

namespace nicasim::nic {
namespace {

// The link may be much faster than the design, and nothing pauses it.
constexpr std::size_t kMostQueuedBytes = 16 << 20;
// Long enough to keep the wire busy while the longest frame is collected.
constexpr Time kMostBacklog = std::chrono::microseconds(1);

}  // namespace

void RxStream::add(Frame frame, Cycle first_cycle) {
  if (queued_bytes_ + frame.bytes.size() > kMostQueuedBytes) {
    if (overflows_++ != 0) return;
    return log(
        "{}, cycle {}: frame {} dropped: {} MiB are waiting for {} (rx.drops.overflow counts "
        "any more)",
        nic_, first_cycle, frame.id, kMostQueuedBytes >> 20, pins_.data.name());
  }
  queued_bytes_ += frame.bytes.size();
  queue_.push_back({std::move(frame), first_cycle});
}

void RxStream::for_each_frame(const FrameVisitor& visit) const {
  for (const Arrival& arrival : queue_) visit(arrival.frame);
  for (const auto& [until, frame] : recent_) visit(frame);
}

bool RxStream::sample(Cycle now) {
  if (!recent_.empty() && recent_.front().first <= now) recent_.pop_front();
  if (!offered_in_) return false;
  Frame& frame = queue_.front().frame;
  if (!pins_.ready.is_high(true)) {
    if (now - *offered_in_ == kInactiveCycles && !std::exchange(warned_of_stall_, true)) {
      log("{}, cycle {}: {} has kept frame {} waiting since cycle {}", nic_, now,
          pins_.ready.name(), frame.id, *offered_in_);
    }
    return false;
  }

  offered_in_.reset();
  if (offset_ < frame.bytes.size()) return true;
  recent_.emplace_back(now + kInactiveCycles, std::move(frame));
  queued_bytes_ -= std::exchange(offset_, 0);
  queue_.pop_front();
  ++delivered_;
  return true;
}

void RxStream::drive(Cycle now) {
  if (offered_in_) return;
  const bool has_beat = !queue_.empty() && queue_.front().first_cycle <= now;
  pins_.valid.drive(has_beat);
  if (!has_beat) return;

  const auto rest = std::span(queue_.front().frame.bytes).subspan(offset_);
  const auto lanes = pins_.data.bytes();
  const std::size_t size = std::min(lanes.size(), rest.size());
  std::fill(std::copy_n(rest.begin(), size, lanes.begin()), lanes.end(), 0);
  pins_.keep.drive_ones(size);
  pins_.last.drive(size == rest.size());
  offset_ += size;
  offered_in_ = now + 1;
}

Counters RxStream::counters() const {
  return counters_of(
      RxCounters{.delivered = delivered_, .queued = queue_.size(), .overflow = overflows_});
}

bool TxStream::sample(Cycle now) {
  if (!pins_.valid.is_high()) {
    if (waiting_) fail(pins_.valid, now, fmt::format("fell while {} was low", pins_.ready.name()));
    return false;
  }
  const Beat beat = read_beat(now);
  if (waiting_) check_unchanged(beat, now);
  if (!pins_.ready.is_high(true)) {
    waiting_ = beat;
    return false;
  }
  waiting_.reset();
  accept(beat, now);
  return true;
}

void TxStream::drive(Cycle now) {
  const bool has_room = wire_.free_at() <= settings_.clock_period * now + kMostBacklog;
  pins_.ready.drive(has_room && !settings_.stalls.at(now));
}

TxStream::Beat TxStream::read_beat(Cycle now) const {
  Beat beat{.keep = pins_.keep.number(), .last = pins_.last.is_high()};
  beat.is_bad = beat.last && pins_.user.is_high();
  const unsigned size = std::countr_one(beat.keep);
  const auto refuse = [&](const char* rule) {
    fail(pins_.keep, now, fmt::format("is {:#x}, but {}", beat.keep, rule));
  };
  if (!beat.last && size != pins_.keep.width()) refuse("only a frame's last beat may be short");
  if (size == 0 || std::cmp_not_equal(std::popcount(beat.keep), size)) {
    refuse("a last beat has one or more bytes from lane 0 up, without a gap");
  }
  std::copy_n(pins_.data.bytes().begin(), size, beat.data.begin());
  return beat;
}

void TxStream::check_unchanged(const Beat& beat, Cycle now) const {
  const auto check = [&](bool same, const Pin& pin) {
    if (!same) fail(pin, now, fmt::format("changed while {} was low", pins_.ready.name()));
  };
  check(beat.last == waiting_->last, pins_.last);
  check(beat.keep == waiting_->keep, pins_.keep);
  check(beat.data == waiting_->data, pins_.data);
  check(beat.is_bad == waiting_->is_bad, pins_.user);
}

void TxStream::accept(const Beat& beat, Cycle now) {
  bytes_.insert(bytes_.end(), beat.data.begin(), beat.data.begin() + std::countr_one(beat.keep));
  if (bytes_.size() > settings_.longest_frame) {
    fail(pins_.last, now,
         fmt::format("has not ended a frame within the {} bytes that the link's MTU allows",
                     settings_.longest_frame));
  }
  if (!beat.last) return;

  Frame frame{.bytes = std::exchange(bytes_, {})};
  if (beat.is_bad) {
    if (aborted_++ != 0) return;
    return log("{}, cycle {}: frame dropped: {} marks it as bad (tx.drops.aborted counts any more)",
               nic_, now, pins_.user.name());
  }
  if (frame.bytes.size() < kMinFrameBytes) {
    fail(pins_.last, now,
         fmt::format("ends a frame of {} bytes, less than an Ethernet header", frame.bytes.size()));
  }
  frame.bytes.resize(std::max(frame.bytes.size(), kPaddedFrameBytes));
  ++sent_;
  wire_.send(std::move(frame), settings_.clock_period * now);
}

void TxStream::fail(const Pin& pin, Cycle now, const std::string& rule) const {
  throw fpga::RtlFault(fmt::format("{}, cycle {} ({}): {} {}", nic_, now,
                                   format_time(settings_.clock_period * now), pin.name(), rule));
}

Counters TxStream::counters() const {
  return counters_of(TxCounters{.delivered = sent_, .aborted = aborted_});
}

}  // namespace nicasim::nic
