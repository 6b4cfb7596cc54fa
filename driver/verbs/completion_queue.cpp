#include "driver/verbs/completion_queue.h"

#include "driver/verbs/idle.h"

namespace nicasim::verbs {

ibv_comp_channel* create_channel(ibv_context* context) {
  Context& owner = Context::of(context);
  std::vector<UniqueFd> fds;
  const abi::Handle handle = owner.connection().call(abi::CreateChannel{}, &fds).handle;
  if (fds.empty()) {
    owner.destroy(handle);
    throw Failure{EMFILE};
  }
  return new Channel{{context, fds[0].get()}, handle, std::move(fds[0])};
}

CompletionQueue::CompletionQueue(ibv_context* owner, const ibv_cq_init_attr_ex& attributes)
    : ibv_cq_ex{
          .context = owner, .channel = attributes.channel, .cq_context = attributes.cq_context} {
  constexpr std::uint64_t kFields =
      std::uint64_t{IBV_WC_STANDARD_FLAGS} | IBV_WC_EX_WITH_COMPLETION_TIMESTAMP;
  require((attributes.wc_flags & ~kFields) == 0, EOPNOTSUPP);
  require((attributes.comp_mask & ~IBV_CQ_INIT_ATTR_MASK_FLAGS) == 0, EOPNOTSUPP);
  require(
      attributes.comp_mask == 0 || (attributes.flags & ~IBV_CREATE_CQ_ATTR_SINGLE_THREADED) == 0,
      EOPNOTSUPP);

  Context& device = Context::of(context);
  std::vector<UniqueFd> fds;
  const abi::CreatedQueue created = device.connection().call(
      abi::CreateCq{attributes.cqe, device.handle_of(static_cast<Channel*>(channel)),
                    attributes.comp_vector},
      &fds);
  handle = created.handle;
  adopt(device.map_queue(handle, fds, created.ring), created.ring);
  set_extended_operations();
  device.track(handle, ibv_cq_ex_to_cq(this));
}

void CompletionQueue::destroy() {
  const EventCounts given = Context::of(context).destroy(handle);
  await_acknowledgement(*this, comp_events_completed, given.completion);
  await_acknowledgement(*this, async_events_completed, given.asynchronous);
}

void CompletionQueue::adopt(abi::SharedMemory memory, const abi::RingLayout& layout) {
  memory_ = std::move(memory);
  ring_ = abi::Ring(memory_.data(), layout);
  cqe = static_cast<int>(layout.slots - 1);
}

void CompletionQueue::resize(int entries) {
  const std::lock_guard lock(ring_mutex_);
  std::vector<UniqueFd> fds;
  const abi::CreatedQueue resized = Context::of(context).connection().call(
      abi::ResizeCq{handle, static_cast<std::uint32_t>(entries)}, &fds);
  abi::SharedMemory memory(fds.empty() ? -1 : fds[0].get(), resized.ring.end());
  require(static_cast<bool>(memory), ENOMEM);
  adopt(std::move(memory), resized.ring);
}

abi::CompletionEntry& CompletionQueue::entry(std::uint32_t index) const {
  return *reinterpret_cast<abi::CompletionEntry*>(ring_.slot(index));
}

bool CompletionQueue::take(abi::CompletionEntry& taken) {
  const std::lock_guard lock(ring_mutex_);
  const std::uint32_t index = ring_.header().consumed;
  if (index == ring_.header().produced) return false;
  taken = entry(index);
  ring_.header().consumed.store(index + 1, std::memory_order_release);
  note_progress();
  return true;
}

int CompletionQueue::report_empty() {
  Context& device = Context::of(context);
  if (device.connection().lost()) return EIO;
  note_empty_poll(device, this);
  return ENOENT;
}

int CompletionQueue::poll(std::span<ibv_wc> completions) {
  std::size_t count = 0;
  for (abi::CompletionEntry taken; count < completions.size() && take(taken); ++count) {
    completions[count] = taken.completion;
  }
  if (count > 0 || report_empty() == ENOENT) return static_cast<int>(count);
  errno = EIO;
  return -1;
}

void CompletionQueue::request_event(bool solicited_only) {
  const std::lock_guard lock(ring_mutex_);
  auto& wanted = ring_.header().wanted;
  abi::Wanted unarmed = abi::Wanted::kNothing;
  if (solicited_only) {
    wanted.compare_exchange_strong(unarmed, abi::Wanted::kSolicited);
  } else {
    wanted = abi::Wanted::kAnything;
  }
  // The poll that follows is a last look before the program blocks by itself.
  note_progress();
}

void CompletionQueue::purge(abi::Handle queue) {
  if (Context::of(context).connection().inherited()) return;
  const std::lock_guard lock(ring_mutex_);
  // The others move towards the adapter's end of the ring, which may be advancing.
  const std::uint32_t oldest = ring_.header().consumed;
  std::uint32_t kept = ring_.header().produced;
  for (std::uint32_t index = kept; index != oldest;) {
    if (entry(--index).queue != queue) entry(--kept) = entry(index);
  }
  ring_.header().consumed = kept;
}

int CompletionQueue::advance() {
  if (!take(current_)) return ENOENT;
  status = current_.completion.status;
  wr_id = current_.completion.wr_id;
  return 0;
}

void CompletionQueue::set_extended_operations() {
  start_poll = [](ibv_cq_ex* cq, ibv_poll_cq_attr* attributes) {
    if (attributes != nullptr && attributes->comp_mask != 0) return EINVAL;
    of(cq).batch_mutex_.lock();
    if (of(cq).advance() == 0) return 0;
    of(cq).batch_mutex_.unlock();
    return of(cq).report_empty();
  };
  next_poll = [](ibv_cq_ex* cq) { return of(cq).advance() == 0 ? 0 : of(cq).report_empty(); };
  end_poll = [](ibv_cq_ex* cq) { of(cq).batch_mutex_.unlock(); };
  read_opcode = [](ibv_cq_ex* cq) { return of(cq).current_.completion.opcode; };
  read_vendor_err = [](ibv_cq_ex* cq) { return of(cq).current_.completion.vendor_err; };
  read_byte_len = [](ibv_cq_ex* cq) { return of(cq).current_.completion.byte_len; };
  read_imm_data = [](ibv_cq_ex* cq) { return of(cq).current_.completion.imm_data; };
  read_qp_num = [](ibv_cq_ex* cq) { return of(cq).current_.completion.qp_num; };
  read_src_qp = [](ibv_cq_ex* cq) { return of(cq).current_.completion.src_qp; };
  read_wc_flags = [](ibv_cq_ex* cq) { return of(cq).current_.completion.wc_flags; };
  read_slid = [](ibv_cq_ex* cq) -> std::uint32_t { return of(cq).current_.completion.slid; };
  read_sl = [](ibv_cq_ex* cq) { return of(cq).current_.completion.sl; };
  read_dlid_path_bits = [](ibv_cq_ex* cq) { return of(cq).current_.completion.dlid_path_bits; };
  read_completion_ts = [](ibv_cq_ex* cq) { return of(cq).current_.timestamp; };
}

}  // namespace nicasim::verbs
