// Requests to the kernel over netlink, its replies and its notifications, with libmnl.
#pragma once

#include <linux/netlink.h>

#include <array>
#include <cstdint>
#include <cstring>
#include <functional>
#include <optional>
#include <span>
#include <string>

#include "driver/base/unique_fd.h"

namespace nicasim::netlink {

using Bytes = std::span<const std::uint8_t>;

// A list of attributes, in a reply or inside another attribute.
class Attributes {
 public:
  explicit Attributes(Bytes list) : list_(list) {}

  // These are empty if there is no such attribute.
  Bytes bytes(std::uint16_t type) const;
  std::string text(std::uint16_t type) const;
  Attributes nested(std::uint16_t type) const { return Attributes(bytes(type)); }

  template <typename Number = std::uint32_t>
  std::optional<Number> number(std::uint16_t type) const {
    const Bytes found = bytes(type);
    if (found.size() != sizeof(Number)) return std::nullopt;
    Number value{};
    std::memcpy(&value, found.data(), sizeof value);
    return value;
  }

 private:
  Bytes list_;
};

// One message from the kernel. It is valid only during the callback that gets it.
class Reply {
 public:
  explicit Reply(Bytes payload) : payload_(payload) {}

  template <typename Header>
  const Header& header() const {
    return *reinterpret_cast<const Header*>(payload_.data());
  }

  // For a message without a fixed header, and for one with.
  Attributes attributes() const { return Attributes(payload_); }
  template <typename Header>
  Attributes attributes_after() const {
    return Attributes(payload_.subspan(NLMSG_ALIGN(sizeof(Header))));
  }

 private:
  Bytes payload_;
};

// A request under construction. The kernel is asked to acknowledge it.
class Request {
 public:
  explicit Request(std::uint16_t type, std::uint16_t flags = 0);

  template <typename Header>
  Request& header(const Header& fixed) {
    std::memcpy(append_header(sizeof fixed), &fixed, sizeof fixed);
    return *this;
  }

  template <typename Value>
  Request& attribute(std::uint16_t type, const Value& value) {
    return bytes(type, {reinterpret_cast<const std::uint8_t*>(&value), sizeof value});
  }
  Request& bytes(std::uint16_t type, Bytes value);
  // What `fill` adds goes inside one attribute.
  Request& nested(std::uint16_t type, const std::function<void(Request&)>& fill);

  const nlmsghdr& message() const { return *reinterpret_cast<const nlmsghdr*>(buffer_.data()); }

 private:
  nlmsghdr* draft() { return reinterpret_cast<nlmsghdr*>(buffer_.data()); }
  void* append_header(std::size_t size);

  alignas(nlmsghdr) std::array<char, 256> buffer_{};
};

using ReplyHandler = std::function<void(const Reply&)>;

// It belongs to the network namespace in which it was made, wherever it is used.
class Socket {
 public:
  // Throws std::system_error.
  explicit Socket(int protocol);

  // Passes each reply to `on_reply`. Gives 0, or an errno.
  int send(const Request& request, const ReplyHandler& on_reply = {});

 private:
  UniqueFd socket_;
};

// The same on a new socket, so that what one request leaves unread cannot confuse the next.
int send(int protocol, const Request& request, const ReplyHandler& on_reply = {});

// Becomes readable when something changes in the network namespace in which it was made.
class Monitor {
 public:
  // `groups` are RTMGRP_ bits. Throws std::system_error.
  explicit Monitor(std::uint32_t groups);

  int fd() const { return socket_.get(); }
  // Drops the notifications. Too many at once overflow the socket, so the caller must ask for the
  // new state in any case.
  void clear() const;

 private:
  UniqueFd socket_;
};

}  // namespace nicasim::netlink
