#pragma once

#include <functional>
#include <memory>
#include <string_view>

#include "driver/base/unique_fd.h"
#include "sim/core/log.h"
#include "sim/core/scheduler.h"

namespace nicasim {

// Hands over each connection to a listening socket, as a socket that does not block. While the
// process is out of descriptors, callers wait, and `warn` is told so once.
class Acceptor {
 public:
  Acceptor(Scheduler& scheduler, UniqueFd listener, std::function<void(UniqueFd)> on_connection,
           std::function<void(std::string_view)> warn = log_line);
  Acceptor(const Acceptor&) = delete;

 private:
  void listen();
  void accept();

  Scheduler& scheduler_;
  UniqueFd listener_;
  std::function<void(UniqueFd)> on_connection_;
  std::function<void(std::string_view)> warn_;
  bool has_warned_ = false;
  std::unique_ptr<Watch> watch_;
  std::unique_ptr<Alarm> retry_;
};

}  // namespace nicasim
