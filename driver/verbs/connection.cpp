#include "driver/verbs/connection.h"

#include <poll.h>
#include <sys/socket.h>

#include <cstdlib>

#include "driver/abi/cancellation.h"
#include "driver/abi/environment.h"
#include "driver/verbs/clock.h"

namespace nicasim::verbs {

const char* socket_path() {
  return std::getenv(abi::kVerbsSocketVariable);
}

Connection::Connection() : opener_(::getpid()) {
  if (const char* path = socket_path()) socket_ = connect_unix(path, SOCK_SEQPACKET);
  require(static_cast<bool>(socket_), errno == EMFILE ? EMFILE : ENODEV);
}

bool Connection::inherited() const {
  return ::getpid() != opener_;
}

void Connection::exchange(std::span<const std::byte> request, std::span<const int> sent,
                          std::span<std::byte> response, std::vector<UniqueFd>& received) {
  // A child would take its parent's replies, and DMA would still reach the parent.
  require(!inherited(), EPERM);
  const std::lock_guard lock(mutex_);
  if (send_with_fds(socket_.get(), request, sent) < 0) {
    require(errno == EPIPE || errno == ECONNRESET, errno);
  } else if (receive_with_fds(socket_.get(), response, received) == std::ssize(response)) {
    return;
  }
  lost_ = true;
  throw Failure{EIO};
}

void Connection::ring_doorbell(abi::Handle qp) {
  const CancellationDeferred deferred;
  if (simulated_clock() != nullptr) simulated_clock()->hardware_has_work();
  if (send_with_fds(socket_.get(), bytes_of(request_for(abi::Doorbell{qp}))) < 0) lost_ = true;
}

void Connection::check_for_hangup(std::chrono::steady_clock::time_point now) {
  if (now < next_check_.load()) return;
  next_check_ = now + std::chrono::milliseconds(10);
  const CancellationDeferred deferred;
  pollfd state{.fd = socket_.get()};
  if (::poll(&state, 1, 0) > 0) lost_ = true;
}

}  // namespace nicasim::verbs
