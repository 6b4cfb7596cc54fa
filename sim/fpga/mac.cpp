#include "sim/fpga/mac.h"

#include <algorithm>
#include <bit>

namespace nicasim::fpga {
namespace {

// The wire stays busy while the longest frame is collected.
constexpr Cycle kBacklogCycles = kMaxFrameBytes / kBeatBytes + 16;

// SplitMix64's finaliser.
std::uint64_t scramble(std::uint64_t value) {
  value = (value ^ (value >> 30)) * 0xbf58476d1ce4e5b9;
  value = (value ^ (value >> 27)) * 0x94d049bb133111eb;
  return value ^ (value >> 31);
}

}  // namespace

void Witnesses::keep(Frame& frame) {
  if (frame.witness) kept_.emplace_back(frame.id, std::move(frame.witness));
}

void Witnesses::restore(Frame& frame) {
  const auto found = std::find_if(kept_.begin(), kept_.end(),
                                  [&](const auto& entry) { return entry.first == frame.id; });
  if (found == kept_.end()) return;
  frame.witness = std::move(found->second);
  kept_.erase(kept_.begin(), found + 1);
}

void ReceiveMac::add(Frame frame, Cycle first_cycle) {
  if (frame.bytes.empty()) return;
  if (queue_.empty()) next_cycle_ = first_cycle;
  queued_bytes_ += frame.bytes.size();
  queue_.push_back({std::move(frame), first_cycle});
}

void ReceiveMac::pull(Cycle /*now*/, Beat& beat) {
  Frame& frame = queue_.front().frame;
  const std::size_t size = std::min(kBeatBytes, frame.bytes.size() - offset_);
  beat.data = {};
  std::copy_n(frame.bytes.data() + offset_, size, beat.data.data());
  beat.keep = ~std::uint64_t{0} >> (kBeatBytes - size);
  beat.id = frame.id;
  offset_ += size;
  queued_bytes_ -= size;
  beat.last = offset_ == frame.bytes.size();
  if (!beat.last) return;

  witnesses_.keep(frame);
  queue_.pop_front();
  offset_ = 0;
  next_cycle_ = queue_.empty() ? kNever : queue_.front().first_cycle;
}

bool Stalls::at(Cycle cycle) const {
  return probability > 0 &&
         static_cast<double>(scramble(scramble(seed) + cycle) >> 11) * 0x1p-53 < probability;
}

void TransmitMac::push(Cycle now, const Beat& beat) {
  bytes_.insert(bytes_.end(), beat.data.begin(), beat.data.begin() + std::bit_width(beat.keep));
  if (!beat.last) return;

  Frame frame{.bytes = bytes_, .id = beat.id};
  bytes_.clear();
  witnesses_.restore(frame);
  wire_.send(std::move(frame), period_ * now);
  const auto free_at = static_cast<Cycle>(wire_.free_at() / period_);
  ready_from_ = free_at - std::min(free_at, kBacklogCycles);
}

}  // namespace nicasim::fpga
