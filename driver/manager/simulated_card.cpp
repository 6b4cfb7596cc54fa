#include "driver/manager/simulated_card.h"

#include <fmt/core.h>
#include <poll.h>
#include <sys/socket.h>

#include <cerrno>
#include <cstring>

#include "driver/abi/unix_socket.h"
#include "driver/abi/wait.h"
#include "driver/manager/errors.h"

namespace nicasim::manager {

SimulatedCard::SimulatedCard(const std::string& socket_path, std::chrono::seconds timeout)
    : socket_(connect_unix(socket_path, SOCK_SEQPACKET)), timeout_(timeout) {
  if (!socket_) {
    throw CardLost(
        fmt::format("cannot reach the simulator at {}: {}", socket_path, std::strerror(errno)));
  }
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
  abi::CardReply reply{};
  if (send_with_fds(fd(), bytes_of(request)) >= 0) {
    if (!wait_until_ready(fd(), POLLIN, timeout_)) throw CardLost("the simulator does not answer");
    if (::recv(fd(), &reply, sizeof reply, MSG_DONTWAIT) == sizeof reply) return reply;
  }
  throw CardLost("the simulator has gone");
}

}  // namespace nicasim::manager
