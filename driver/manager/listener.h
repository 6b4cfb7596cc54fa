#pragma once

#include <optional>
#include <string>

#include "driver/base/unique_fd.h"

namespace nicasim::manager {

// The manager's listening socket, whose name is removed with it. Only the manager's user may
// connect, and the members of `group` if there is one.
class Listener {
 public:
  // Replaces a socket that nobody listens on, but nothing else.
  Listener(std::string path, const std::optional<std::string>& group);
  Listener(const Listener&) = delete;
  Listener& operator=(const Listener&) = delete;
  ~Listener();

  int fd() const { return socket_.get(); }

 private:
  const std::string path_;
  UniqueFd socket_;
};

}  // namespace nicasim::manager
