#include "sim/hca/completion_queue.h"

#include <bit>
#include <cstring>

#include "sim/hca/diagnostics.h"

namespace nicasim::hca {

abi::RingLayout CompletionQueue::resize(std::uint32_t entries, UniqueFd& fd) {
  if (entries == 0 || entries > abi::limits::kCompletions) {
    throw Refusal(EINVAL, "bad_size", "a CQ holds 1 to {} entries, not {}",
                  abi::limits::kCompletions, entries);
  }
  const std::uint32_t kept = memory_ ? unread() : 0;
  if (kept > entries || kept > ring_.layout().slots) {
    throw Refusal(EINVAL, "bad_size", "the CQ still holds {} completions", kept);
  }
  const abi::RingLayout layout{0, std::bit_ceil(entries + 1), sizeof(abi::CompletionEntry)};
  abi::SharedMemory memory = allocate_shared(layout.end(), fd);
  const abi::Ring ring(memory.data(), layout);
  for (std::uint32_t index = produced_ - kept; index != produced_; ++index) {
    std::memcpy(ring.slot(index), ring_.slot(index), layout.stride);
  }
  ring.header().produced = produced_;
  ring.header().consumed = produced_ - kept;
  if (memory_) ring.header().wanted = ring_.header().wanted.load();
  memory_ = std::move(memory);
  ring_ = ring;
  return layout;
}

bool CompletionQueue::push(const abi::CompletionEntry& entry, bool solicited) {
  if (!overrun_ && unread() >= ring_.layout().slots) {
    overrun_ = true;
    events_.raise(IBV_EVENT_CQ_ERR);
  }
  if (overrun_) return false;
  std::memcpy(ring_.slot(produced_), &entry, sizeof entry);
  const bool urgent = solicited || entry.completion.status != IBV_WC_SUCCESS;
  // Looking before the entry shows keeps a request made after polling it for the next entry.
  // Looking afterwards catches one made just before a poll that missed it.
  const bool requested = take_event_request(urgent);
  ring_.header().produced = ++produced_;
  if (requested || take_event_request(urgent)) completion_events_.raise();
  waker_->wake();
  return true;
}

bool CompletionQueue::take_event_request(bool urgent) {
  auto& wanted = ring_.header().wanted;
  const abi::Wanted armed = wanted;
  if (armed != abi::Wanted::kAnything && (armed != abi::Wanted::kSolicited || !urgent)) {
    return false;
  }
  wanted = abi::Wanted::kNothing;
  return true;
}

}  // namespace nicasim::hca
