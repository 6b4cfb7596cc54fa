// The program's side of a send or receive queue.
#pragma once

#include <infiniband/verbs.h>

#include <cstddef>
#include <cstdint>
#include <mutex>

#include "driver/verbs/connection.h"

namespace nicasim::verbs {

// Lock it, claim and fill slots, then publish or abandon them.
class WorkRing : public std::mutex {
 public:
  void attach(Connection& connection, abi::Handle handle, abi::Ring ring);

  // Null if the queue is full.
  std::byte* claim();
  // Gives back the latest slot claimed.
  void unclaim() { --claimed_; }
  void abandon() { claimed_ = 0; }
  void publish();

  const abi::RingLayout& layout() const { return ring_.layout(); }
  bool lost() const { return connection_->lost(); }

 private:
  Connection* connection_ = nullptr;
  abi::Handle handle_ = 0;
  abi::Ring ring_;
  std::uint32_t claimed_ = 0;
};

std::uint32_t max_receive_sges(const WorkRing& ring);

// As ibv_post_recv.
int post_receives(WorkRing& ring, ibv_recv_wr* request, ibv_recv_wr** rejected);

}  // namespace nicasim::verbs
