#include "driver/manager/host_port.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <array>
#include <cerrno>
#include <system_error>
#include <thread>

#include "driver/base/wait.h"
#include "driver/card/errors.h"

namespace nicasim::manager {
namespace {

constexpr const char* kHostGone = "the host's manager is not connected";

UniqueFd open_port(const std::string& path) {
  struct stat status {};
  UniqueFd port;
  if (::stat(path.c_str(), &status) == 0) {
    if (S_ISSOCK(status.st_mode)) {
      port = connect_unix(path, SOCK_STREAM | SOCK_NONBLOCK);
    } else if (S_ISCHR(status.st_mode)) {
      port.reset(::open(path.c_str(), O_RDWR | O_NONBLOCK | O_NOCTTY | O_CLOEXEC));
    } else {
      throw std::runtime_error(path + " is neither a port nor a socket");
    }
  }
  if (!port) throw std::system_error(errno, std::generic_category(), "cannot open " + path);
  return port;
}

}  // namespace

HostPort::HostPort(const std::string& path) : port_(open_port(path)) {}

Bytes HostPort::exchange(vm::Opcode opcode, std::span<const std::byte> body, Timeout timeout) {
  const abi::MessageHeader request{.opcode = static_cast<abi::Opcode>(opcode),
                                   .flags = abi::kRequestFlag};
  send(frame(request, body), timeout);

  abi::MessageHeader header{};
  receive(writable_bytes_of(header), timeout);
  if (header.opcode != request.opcode || header.flags != 0) {
    throw card::CardLost("the host's manager answers out of step");
  }
  Bytes reply(header.length);
  receive(reply, timeout);
  if (header.status != 0) {
    throw card::Refusal(header.status,
                        fmt::format("the host's manager says: {}", std::strerror(header.status)));
  }
  return reply;
}

// Not with poll, which does not wait on a port that nobody is connected to.
void HostPort::discard_input(Timeout timeout) {
  std::this_thread::sleep_for(timeout);
  std::array<std::byte, 4096> ignored;
  while (::read(port_.get(), ignored.data(), ignored.size()) == std::ssize(ignored)) continue;
}

void HostPort::send(std::span<const std::byte> data, Timeout timeout) {
  while (!data.empty()) {
    await(POLLOUT, timeout);
    const ssize_t sent = ::write(port_.get(), data.data(), data.size());
    if (sent >= 0) {
      data = data.subspan(sent);
    } else if (errno != EAGAIN && errno != EINTR) {
      throw card::CardLost(kHostGone);
    }
  }
}

void HostPort::receive(std::span<std::byte> data, Timeout timeout) {
  while (!data.empty()) {
    await(POLLIN, timeout);
    const ssize_t received = ::read(port_.get(), data.data(), data.size());
    if (received > 0) {
      data = data.subspan(received);
    } else if (received == 0 || (errno != EAGAIN && errno != EINTR)) {
      throw card::CardLost(kHostGone);
    }
  }
}

// A write to a port that has hung up gives EAGAIN, so the hang-up must be seen here.
void HostPort::await(short event, Timeout timeout) {
  if (!wait_until_ready(port_.get(), event, timeout)) {
    throw card::CardLost("the host's manager does not answer");
  }
  pollfd state{.fd = port_.get(), .events = event};
  if (::poll(&state, 1, 0) > 0 && (state.revents & event) == 0) throw card::CardLost(kHostGone);
}

}  // namespace nicasim::manager
