#pragma once

#include <sys/types.h>

#include <algorithm>
#include <cstdint>
#include <deque>
#include <functional>
#include <iterator>
#include <utility>
#include <vector>

#include "driver/abi/cm_channel.h"

namespace nicasim::cm {

// The values of rdma_cm_event_type, whose header clashes with the kernel's.
enum class EventType : std::uint32_t {
  kAddressResolved = 0,
  kAddressError = 1,
  kRouteResolved = 2,
  kConnectRequest = 4,
  kConnectResponse = 5,
  kUnreachable = 7,
  kRejected = 8,
  kEstablished = 9,
  kDisconnected = 10,
  kMulticastJoin = 12,
  kTimeWaitExit = 15,
};

struct Event {
  // The identifier against which it is acknowledged. For a request that is the listener, and
  // `response.id` is the new one.
  std::uint32_t owner = 0;
  std::uint32_t membership = 0;
  rdma_ucm_event_resp response{};

  bool is(EventType type) const { return response.event == static_cast<std::uint32_t>(type); }
};

// The events of one channel, and the token that makes its descriptor readable.
class EventQueue {
 public:
  EventQueue(pid_t opener, std::function<void()> send_token)
      : opener_(opener), send_token_(std::move(send_token)) {}

  pid_t opener() const { return opener_; }
  bool empty() const { return events_.empty(); }
  std::size_t size() const { return events_.size(); }

  void push(const Event& event) {
    events_.push_back(event);
    if (tokens_out_ == 0) send_token();
  }

  Event pop() {
    const Event event = events_.front();
    events_.pop_front();
    // A token wakes only one thread, so the next event needs a new one.
    if (!empty()) send_token();
    return event;
  }

  template <typename Predicate>
  std::vector<Event> extract(Predicate chosen) {
    std::vector<Event> extracted;
    std::copy_if(events_.begin(), events_.end(), std::back_inserter(extracted), chosen);
    std::erase_if(events_, chosen);
    return extracted;
  }

  // Whether the driver must take a token back. Ask after each command.
  bool recall_token() {
    const bool surplus = tokens_out_ > (empty() ? 0 : 1);
    if (surplus) --tokens_out_;
    return surplus;
  }

 private:
  void send_token() {
    ++tokens_out_;
    send_token_();
  }

  pid_t opener_;
  std::function<void()> send_token_;
  std::deque<Event> events_;
  int tokens_out_ = 0;
};

}  // namespace nicasim::cm
