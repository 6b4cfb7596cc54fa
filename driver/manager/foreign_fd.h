#pragma once

#include <utility>

#include "driver/base/unique_fd.h"

namespace nicasim::manager {

// A descriptor that a client has had a hand in. Closing one can block for as long as the client
// likes: it may be a lingering TCP socket, or a file that the client serves through FUSE. So a
// thread of its own closes it, unless it is a UDP socket, whose port must be free by the time of
// the reply.
class ForeignFd {
 public:
  ForeignFd() = default;
  explicit ForeignFd(UniqueFd fd) : fd_(std::move(fd)) {}
  ForeignFd(ForeignFd&&) noexcept = default;
  ForeignFd& operator=(ForeignFd&& other) noexcept {
    reset();
    fd_ = std::move(other.fd_);
    return *this;
  }
  ~ForeignFd() { reset(); }

  int get() const { return fd_.get(); }
  explicit operator bool() const { return static_cast<bool>(fd_); }
  void reset() noexcept;

 private:
  UniqueFd fd_;
};

}  // namespace nicasim::manager
