// Completion queues and their channels.
#pragma once

#include <infiniband/verbs.h>

#include <cstdint>
#include <mutex>
#include <span>

#include "driver/verbs/context.h"

namespace nicasim::verbs {

struct Channel : ibv_comp_channel {
  abi::Handle handle;
  UniqueFd events;
};

ibv_comp_channel* create_channel(ibv_context* context);

// An ibv_cq_ex starts with the members of an ibv_cq, so this is both.
class CompletionQueue : public ibv_cq_ex {
 public:
  static CompletionQueue& of(ibv_cq_ex* cq) { return static_cast<CompletionQueue&>(*cq); }
  static CompletionQueue& of(ibv_cq* cq) { return of(reinterpret_cast<ibv_cq_ex*>(cq)); }

  CompletionQueue(ibv_context* owner, const ibv_cq_init_attr_ex& attributes);
  // Before it is deleted.
  void destroy();
  void resize(int entries);

  // -1, with EIO, if there is nothing and the simulator has gone.
  int poll(std::span<ibv_wc> completions);
  void request_event(bool solicited_only);
  // Removes the completions of a queue that has been reset or destroyed.
  void purge(abi::Handle queue);

 private:
  void adopt(abi::SharedMemory memory, const abi::RingLayout& layout);
  abi::CompletionEntry& entry(std::uint32_t index) const;
  bool take(abi::CompletionEntry& taken);
  // ENOENT, or EIO once the simulator has gone.
  int report_empty();

  void set_extended_operations();
  int advance();

  std::mutex ring_mutex_;
  abi::SharedMemory memory_;
  abi::Ring ring_;
  std::mutex batch_mutex_;  // held from ibv_start_poll to ibv_end_poll
  abi::CompletionEntry current_{};
};

}  // namespace nicasim::verbs
