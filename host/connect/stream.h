// The TCP side channel.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "driver/base/unique_fd.h"
#include "host/connect/address.h"
#include "host/connect/deadline.h"

namespace nicasim::connect {

// In each call, `what` names the message in an error.
class Stream {
 public:
  explicit Stream(UniqueFd socket);

  static Stream dial(std::span<const SocketAddress> addresses, Deadline deadline);

  SocketAddress local_address() const;
  SocketAddress peer_address() const;

  // One system call where the socket has room, since perftest and Infinity cannot take a message
  // in pieces.
  void write(std::string_view message, const std::string& what, Deadline deadline);

  // Reads on until `message` has `size` bytes.
  void read(std::string& message, std::size_t size, const std::string& what, Deadline deadline);
  std::string read(std::size_t size, const std::string& what, Deadline deadline);

  // Sends `last_message`, closes this direction, and waits until the peer closes its own.
  void hang_up(std::string_view last_message, Deadline deadline);

 private:
  UniqueFd socket_;
};

class StreamListener {
 public:
  // The IPv6 wildcard also takes IPv4 clients.
  explicit StreamListener(SocketAddress address);

  std::uint16_t port() const;
  Stream accept(Deadline deadline);

 private:
  UniqueFd socket_;
};

}  // namespace nicasim::connect
