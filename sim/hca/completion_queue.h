#pragma once

#include <cstdint>
#include <memory>

#include "driver/abi/shared_memory.h"
#include "driver/abi/verbs_queues.h"
#include "sim/hca/event_channel.h"
#include "sim/hca/process.h"

namespace nicasim::hca {

class CompletionSink {
 public:
  virtual ~CompletionSink() = default;
  // False if the completion is lost.
  virtual bool push(const abi::CompletionEntry& entry, bool solicited) = 0;
};

class CompletionQueue final : public CompletionSink {
 public:
  // The queue has no room until the first resize().
  CompletionQueue(EventSource events, EventSource completion_events, std::shared_ptr<Waker> waker)
      : events_(std::move(events)),
        completion_events_(std::move(completion_events)),
        waker_(std::move(waker)) {}

  // Moves to new memory, whose descriptor it leaves in `fd`. Throws Refusal.
  abi::RingLayout resize(std::uint32_t entries, UniqueFd& fd);

  // False once the queue has overrun, from which it does not recover.
  bool push(const abi::CompletionEntry& entry, bool solicited) override;

 private:
  std::uint32_t unread() const { return produced_ - ring_.header().consumed; }
  bool take_event_request(bool urgent);

  EventSource events_;
  EventSource completion_events_;
  std::shared_ptr<Waker> waker_;
  abi::SharedMemory memory_;
  abi::Ring ring_;
  std::uint32_t produced_ = abi::kFirstRingIndex;
  bool overrun_ = false;
};

}  // namespace nicasim::hca
