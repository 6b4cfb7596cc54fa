#include "host/connect/completion_queue.h"

#include <poll.h>

#include <algorithm>
#include <climits>

#include "host/connect/errors.h"

namespace nicasim::connect {

CompletionQueue::CompletionQueue(ibv_context* context, std::uint32_t depth, std::string work)
    : work_(std::move(work)), channel_(ibv_create_comp_channel(context)) {
  check(channel_ != nullptr, "cannot create a completion channel");
  make_nonblocking(channel_->fd);
  const auto entries = static_cast<int>(std::clamp<std::uint32_t>(depth, 1, INT_MAX));
  cq_.reset(ibv_create_cq(context, entries, nullptr, channel_.get(), 0));
  check(cq_ != nullptr, "cannot create a CQ of the capacity asked for");
}

std::optional<ibv_wc> CompletionQueue::poll() {
  ibv_wc completion{};
  const int count = ibv_poll_cq(get(), 1, &completion);
  if (count < 0) fail(EIO, "cannot poll the " + work_ + " CQ");
  return count > 0 ? std::optional(completion) : std::nullopt;
}

ibv_wc CompletionQueue::wait(Timeout timeout) {
  const ibv_wc completion = next(Deadline(timeout));
  if (completion.status != IBV_WC_SUCCESS) {
    fail(EIO, work_ + " request " + std::to_string(completion.wr_id) + " failed (" +
                  ibv_wc_status_str(completion.status) + ")");
  }
  return completion;
}

ibv_wc CompletionQueue::next(Deadline deadline) {
  for (;;) {
    if (const auto completion = poll()) return *completion;
    check_status(ibv_req_notify_cq(get(), 0), "cannot arm a CQ");
    // One that arrived before the CQ was armed raises no event.
    if (const auto completion = poll()) return *completion;
    deadline.wait(channel_->fd, POLLIN, "a " + work_ + " completion");
    ibv_cq* cq = nullptr;
    void* cq_context = nullptr;
    if (ibv_get_cq_event(channel_.get(), &cq, &cq_context) == 0) {
      ibv_ack_cq_events(cq, 1);
    } else {
      check(errno == EAGAIN, "cannot read a completion event");
    }
  }
}

}  // namespace nicasim::connect
