#include "driver/card/simulated_card.h"

#include <fmt/core.h>
#include <poll.h>
#include <sys/socket.h>

#include <cerrno>
#include <cstring>

#include "driver/base/unix_socket.h"
#include "driver/base/wait.h"
#include "driver/card/errors.h"

namespace nicasim::card {

SimulatedCard::SimulatedCard(const std::string& address, const std::optional<std::string>& key_file,
                             std::chrono::seconds timeout)
    : timeout_(timeout) {
  if (key_file) {
    remote_ = SecureChannel::connect(address, SharedKey::read(*key_file), timeout);
    return;
  }
  local_ = connect_unix(address, SOCK_SEQPACKET);
  if (!local_) {
    const bool looks_remote = errno == ENOENT && address.find(':') != std::string::npos;
    throw CardLost(fmt::format("cannot reach the simulator at {}: {}", address,
                               looks_remote ? "HOST:PORT needs --card-key" : std::strerror(errno)));
  }
}

// Another machine's process ids would mean nothing here.
bool SimulatedCard::has_queue_pairs() {
  return !remote_ && exchange({abi::CardOperation::kQpOwner, 0, 0}).status != ENOSYS;
}

std::uint32_t SimulatedCard::read(std::uint32_t address) {
  return access({abi::CardOperation::kRead, address, 0});
}

void SimulatedCard::write(std::uint32_t address, std::uint32_t value) {
  access({abi::CardOperation::kWrite, address, value});
}

std::optional<pid_t> SimulatedCard::owner_of(std::uint32_t qp_number) {
  const abi::CardReply reply = exchange({abi::CardOperation::kQpOwner, qp_number, 0});
  if (reply.status != 0) return std::nullopt;
  return static_cast<pid_t>(reply.value);
}

std::uint32_t SimulatedCard::access(const abi::CardRequest& request) {
  const abi::CardReply reply = exchange(request);
  if (reply.status != 0) {
    throw CardLost(fmt::format("the simulator refused an access to {:#x}: {}", request.address,
                               std::strerror(static_cast<int>(reply.status))));
  }
  return reply.value;
}

abi::CardReply SimulatedCard::exchange(const abi::CardRequest& request) {
  if (remote_) return exchange_remotely(request);
  abi::CardReply reply{};
  if (send_with_fds(fd(), bytes_of(request)) >= 0) {
    await_reply();
    if (::recv(fd(), &reply, sizeof reply, MSG_DONTWAIT) == sizeof reply) return reply;
  }
  throw CardLost("the simulator has gone");
}

abi::CardReply SimulatedCard::exchange_remotely(const abi::CardRequest& request) {
  abi::CardReply reply{};
  try {
    remote_->send(bytes_of(request));
    while (!remote_->receive(writable_bytes_of(reply))) await_reply();
  } catch (const CardLost&) {
    throw;
  } catch (const std::runtime_error& error) {
    throw CardLost(fmt::format("the simulator has gone: {}", error.what()));
  }
  return reply;
}

void SimulatedCard::await_reply() const {
  if (!wait_until_ready(fd(), POLLIN, timeout_)) throw CardLost("the simulator does not answer");
}

}  // namespace nicasim::card
