#include "sim/kit/streams.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "sim/models/fpga/mac.h"

namespace nicasim::kit {
namespace {

using fpga::kBeatBytes;

constexpr Cycle kBurstCycles = 48;

std::uint64_t keep_for(std::size_t bytes) {
  return ~std::uint64_t{0} >> (kBeatBytes - bytes);
}

}  // namespace

void StreamSource::add(Bytes frame, std::uint32_t id, Cycle not_before) {
  queue_.push_back({std::move(frame), id, not_before});
}

Cycle StreamSource::next_cycle() const {
  return empty() ? fpga::kNever : std::max(gap_ends_, queue_.front().not_before);
}

void StreamSource::pull(Cycle now, fpga::Beat& beat) {
  const Waiting& waiting = queue_.front();
  const std::size_t size = std::min(kBeatBytes, waiting.frame.size() - offset_);
  std::copy_n(&waiting.frame[offset_], size, beat.data.begin());
  random_.fill(std::span(beat.data).subspan(size));
  offset_ += size;
  beat.keep = keep_for(size);
  beat.id = waiting.id;
  beat.last = offset_ == waiting.frame.size();
  transfers_.push_back({now + 1, waiting.id});
  if (beat.last) {
    queue_.pop_front();
    offset_ = 0;
  }

  // A long gap lets the pipeline run empty, even in the middle of a frame.
  gap_ends_ = now + 1;
  if (random_.word() * 0x1p-32 < gap_probability_) {
    gap_ends_ += random_.one_in(32) ? random_.between(1, kBurstCycles) : 1;
  }
}

std::vector<Delivery> StreamSink::take_deliveries() {
  return std::exchange(deliveries_, {});
}

bool StreamSink::will_accept(Cycle now) {
  return now >= blocked_until_ && !fpga::Stalls{stall_probability_, seed_}.at(now) &&
         !fpga::Stalls{stall_probability_ / 4, ~seed_}.at(now / kBurstCycles);
}

void StreamSink::push(Cycle now, const fpga::Beat& beat) {
  const std::size_t size = std::popcount(beat.keep);
  if (partial_.frame.empty()) partial_.id = beat.id;
  if (beat.id != partial_.id || size == 0 || beat.keep != keep_for(beat.last ? size : kBeatBytes)) {
    partial_.well_formed = false;
  }
  partial_.frame.insert(partial_.frame.end(), beat.data.begin(), beat.data.begin() + size);
  transfers_.push_back({now, beat.id});
  if (beat.last) deliveries_.push_back(std::exchange(partial_, {}));
}

Cycle idle_cycles(const std::vector<Transfer>& transfers) {
  return transfers.at(transfers.size() - 1).cycle - transfers.at(0).cycle + 1 - transfers.size();
}

}  // namespace nicasim::kit
