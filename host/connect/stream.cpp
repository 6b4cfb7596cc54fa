#include "host/connect/stream.h"

#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>

#include <array>

#include "host/connect/errors.h"

namespace nicasim::connect {
namespace {

UniqueFd open_socket(sa_family_t family) {
  UniqueFd socket(::socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  check(static_cast<bool>(socket), "cannot open a TCP socket");
  return socket;
}

void set_option(const UniqueFd& socket, int level, int name, int value) {
  check(::setsockopt(socket.get(), level, name, &value, sizeof value) == 0,
        "cannot set a socket option");
}

SocketAddress address_of(const UniqueFd& socket, decltype(::getsockname) query = ::getsockname) {
  sockaddr_in6 storage{};
  socklen_t size = sizeof storage;
  auto* address = reinterpret_cast<sockaddr*>(&storage);
  check(query(socket.get(), address, &size) == 0, "cannot read a socket's address");
  return SocketAddress(*address);
}

Stream dial_one(SocketAddress address, Deadline deadline) {
  UniqueFd socket = open_socket(address.family());
  int error = ::connect(socket.get(), address.get(), address.size()) == 0 ? 0 : errno;
  if (error == EINPROGRESS) {
    deadline.wait(socket.get(), POLLOUT, address.to_string());
    socklen_t size = sizeof error;
    if (::getsockopt(socket.get(), SOL_SOCKET, SO_ERROR, &error, &size) != 0) error = errno;
  }
  if (error != 0) fail(error, "cannot connect to " + address.to_string());
  return Stream(std::move(socket));
}

}  // namespace

Stream::Stream(UniqueFd socket) : socket_(std::move(socket)) {
  // Only a stream other than TCP refuses, and that holds nothing back.
  const int enabled = 1;
  ::setsockopt(socket_.get(), IPPROTO_TCP, TCP_NODELAY, &enabled, sizeof enabled);
}

Stream Stream::dial(std::span<const SocketAddress> addresses, Deadline deadline) {
  return first_to_succeed(addresses, deadline, dial_one);
}

SocketAddress Stream::local_address() const {
  return address_of(socket_);
}

SocketAddress Stream::peer_address() const {
  return address_of(socket_, ::getpeername);
}

void Stream::write(std::string_view message, const std::string& what, Deadline deadline) {
  while (!message.empty()) {
    deadline.wait(socket_.get(), POLLOUT, "room to send the " + what);
    const ssize_t count = ::send(socket_.get(), message.data(), message.size(), MSG_NOSIGNAL);
    if (count >= 0) {
      message.remove_prefix(count);
    } else if (const int error = errno; error != EAGAIN) {
      fail(error, "cannot send the " + what);
    }
  }
}

void Stream::read(std::string& message, std::size_t size, const std::string& what,
                  Deadline deadline) {
  std::size_t received = message.size();
  message.resize(size);
  while (received < size) {
    const std::string progress = "the peer's " + what + " (" + std::to_string(received) + " of " +
                                 std::to_string(size) + " bytes came)";
    deadline.wait(socket_.get(), POLLIN, progress);
    const ssize_t count = ::recv(socket_.get(), &message[received], size - received, 0);
    if (count > 0) {
      received += count;
    } else if (const int error = count == 0 ? ECONNRESET : errno; error != EAGAIN) {
      fail(error, "the connection ended before " + progress);
    }
  }
}

std::string Stream::read(std::size_t size, const std::string& what, Deadline deadline) {
  std::string message;
  read(message, size, what, deadline);
  return message;
}

void Stream::hang_up(std::string_view last_message, Deadline deadline) {
  // These fail only if the peer has gone already, which is what we are about to wait for.
  ::send(socket_.get(), last_message.data(), last_message.size(), MSG_NOSIGNAL);
  ::shutdown(socket_.get(), SHUT_WR);
  std::array<char, 256> unread{};
  do {
    deadline.wait(socket_.get(), POLLIN, "the peer to finish");
    const ssize_t count = ::recv(socket_.get(), unread.data(), unread.size(), 0);
    if (count == 0 || (count < 0 && errno != EAGAIN)) return;
  } while (deadline.milliseconds_left() > 0);
  fail(ETIMEDOUT, "waiting for the peer to stop sending");
}

StreamListener::StreamListener(SocketAddress address) : socket_(open_socket(address.family())) {
  set_option(socket_, SOL_SOCKET, SO_REUSEADDR, 1);
  if (address.family() == AF_INET6) set_option(socket_, IPPROTO_IPV6, IPV6_V6ONLY, 0);
  if (::bind(socket_.get(), address.get(), address.size()) != 0 ||
      ::listen(socket_.get(), SOMAXCONN) != 0) {
    const int error = errno;
    fail(error, "cannot listen on " + address.to_string());
  }
}

std::uint16_t StreamListener::port() const {
  return address_of(socket_).port();
}

Stream StreamListener::accept(Deadline deadline) {
  for (;;) {
    deadline.wait(socket_.get(), POLLIN, "a client");
    UniqueFd client(::accept4(socket_.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
    if (client) return Stream(std::move(client));
    check(errno == EAGAIN || errno == ECONNABORTED, "cannot accept a client");
  }
}

}  // namespace nicasim::connect
