#pragma once

#include <infiniband/verbs.h>

#include <cstdint>
#include <optional>
#include <string>

#include "host/connect/deadline.h"
#include "host/connect/owned.h"

namespace nicasim::connect {

// A CQ that can be waited on without spinning.
class CompletionQueue {
 public:
  // `work` says in errors what completes here: "send" or "receive".
  CompletionQueue(ibv_context* context, std::uint32_t depth, std::string work);

  ibv_cq* get() const { return cq_.get(); }

  // The next completion, if there is one.
  std::optional<ibv_wc> poll();

  // The next completion, whatever its status.
  ibv_wc next(Deadline deadline);

  // The next completion. Throws EIO, naming the status, unless it is a success.
  ibv_wc wait(Timeout timeout);

 private:
  std::string work_;
  Owned<ibv_comp_channel, ibv_destroy_comp_channel> channel_;
  Owned<ibv_cq, ibv_destroy_cq> cq_;
};

}  // namespace nicasim::connect
