// What keeps stale values out of the cache: the requests that the server has yet to answer, and
// when the writes to each key have settled.
#pragma once

#include <algorithm>
#include <array>
#include <bitset>
#include <cstdint>
#include <optional>

#include "hw/ikernels/memcached/protocol.h"

namespace nicasim::model::memcached {

using Stamp = std::uint64_t;  // a cycle, unique to each datagram

// When a datagram came, and how long the server may take over a request.
struct Moment {
  Stamp at;
  Stamp hold_off;
};

class Guard {
 public:
  // For a write whose answer will not be recognised.
  void hold_until(Stamp until) { settled_at_ = std::max(settled_at_, until); }

  void begin_write(Moment now) {
    if (writes_ != 0 && (first_at_ + now.hold_off <= now.at || writes_ == UINT8_MAX)) {
      hold_until(held_until_);
      writes_ = 0;
    }
    if (writes_++ == 0) first_at_ = now.at;
    held_until_ = now.at + now.hold_off;
  }

  void end_write(Stamp began_at, Stamp now) {
    if (writes_ != 0 && began_at >= first_at_) --writes_;
    hold_until(now);
  }

  bool settled_by(Stamp at) const {
    return settled_at_ <= at && (writes_ == 0 || held_until_ <= at);
  }

 private:
  unsigned writes_ = 0;
  Stamp first_at_ = 0;
  Stamp held_until_ = 0;
  Stamp settled_at_ = 0;
};

inline constexpr unsigned kPlaces = 1024;  // in the table of exchanges

struct Client {
  unsigned owner = 0;
  std::uint32_t ip = 0;
  std::uint16_t port = 0;
  std::uint16_t id = 0;

  bool operator==(const Client&) const = default;

  std::uint16_t print() const {
    return id + 167 * port + 59 * (ip >> 16 ^ ip ^ owner << 10 ^ owner);
  }
  unsigned place() const { return print() % kPlaces; }
  unsigned rival() const { return print() / kPlaces; }  // among the prints that share its place
};

struct AwaitedWrite {
  std::optional<std::uint32_t> hash;  // none for all keys
  std::optional<std::uint32_t> expiry_if_stored;
  Stamp at = 0;
};

// The unanswered requests of one client under one id.
class Exchange {
 public:
  struct Outcome {
    Stamp asked_at = 0;  // the reply's request came no earlier
    std::optional<AwaitedWrite> answered;
  };

  // Returns whether the write's answer will be recognised.
  bool ask(const Client& client, Answer answer, std::optional<AwaitedWrite> write, Moment now,
           bool marked) {
    if (is_open(now) && client == client_) {
      if (write) write->expiry_if_stored.reset();
      if (write_) write_->expiry_if_stored.reset();
    } else {
      begin(client, now, marked);
    }
    closes_at_ = now.at + now.hold_off;
    reads_ |= answer == kValueOrEnd || answer == kUncounted;
    if (answer >= kUncounted || awaited_.at(answer) == kMostAwaited) {
      vague_ = true;
    } else {
      ++awaited_.at(answer);
    }
    if (!write || vague_ || write_) return false;
    write_ = write;
    return true;
  }

  // With `marked`, the host knows which requests passed unseen, and reports the writes among them.
  Outcome answer(const Client& client, const Reply& reply, Moment now, bool marked) {
    const Answer answer = reply.answer;
    const Stamp horizon = now.at - now.hold_off;
    const bool awaited =
        vague_ ? is_open(now) || (reads_ && answer == kValueOrEnd) : awaited_.at(answer) != 0;
    if (client != client_ || !awaited) {
      if (marked) return {};
      if (now.at < evicted_until_) return {.asked_at = horizon};
      if (reply.stored) return {.answered = AwaitedWrite{}};  // one that passed unseen
      return {.asked_at = now.at};
    }
    Outcome outcome{.asked_at = is_open(now) ? std::max(opened_at_, horizon) : opened_at_};
    if (!vague_) {
      --awaited_.at(answer);
      if (!awaits_any()) outcome.answered = write_;
    }
    return outcome;
  }

 private:
  static constexpr unsigned kMostAwaited = 15;

  bool awaits_any() const { return awaited_[kValueOrEnd] + awaited_[kStatus] != 0; }
  bool is_open(Moment now) const { return (vague_ || awaits_any()) && now.at < closes_at_; }

  void begin(const Client& client, Moment now, bool marked) {
    // If an evicted id returns, a reply may answer either of its requests.
    const bool returns = now.at < evicted_until_ &&
                         (marked ? evicted_.test(client.rival()) : last_evicted_ == client.rival());
    if (is_open(now)) {
      if (now.at >= evicted_until_) evicted_.reset();
      last_evicted_ = client_.rival();
      evicted_.set(last_evicted_);
      evicted_until_ = std::max(evicted_until_, closes_at_);
    }
    client_ = client;
    vague_ = reads_ = returns;
    opened_at_ = returns ? 0 : now.at;
    awaited_ = {};
    write_.reset();
  }

  Client client_;
  bool vague_ = false;  // nobody knows how many replies will come
  bool reads_ = false;  // some may be values
  std::array<unsigned, 2> awaited_{};
  Stamp opened_at_ = 0;
  Stamp closes_at_ = 0;
  std::optional<AwaitedWrite> write_;
  unsigned last_evicted_ = 0;
  std::bitset<(1U << 16) / kPlaces> evicted_;  // whose replies may come until evicted_until_
  Stamp evicted_until_ = 0;
};

}  // namespace nicasim::model::memcached
