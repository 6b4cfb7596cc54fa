#include "sim/cli/nic_command.h"

#include <fmt/core.h>
#include <sys/socket.h>

#include <cstdlib>
#include <stdexcept>

#include "driver/abi/environment.h"
#include "driver/base/unix_socket.h"
#include "sim/core/system_error.h"

namespace nicasim::cli {
namespace {

constexpr const char* kNicUsage = R"(Usage: nicasim nic ACCESS...

On a host of a testbed with --nic, reaches into the design. Accesses are done in order.

  ADDRESS=VALUE   write a register over AXI-Lite
  ADDRESS         read one, and print it
  PORT=VALUE      set an input of the top module; start=1 start=0 is a pulse of one cycle
  PORT            print a port

A value is decimal, 0x and hex digits, or an IP or MAC address.
)";

std::string ask(const char* path, const std::string& request) {
  const UniqueFd socket = connect_unix(path, SOCK_SEQPACKET);
  if (!socket) throw_errno("cannot reach the NIC");
  checked(send_with_fds(socket.get(), std::as_bytes(std::span(request))), "cannot ask the NIC");
  const ssize_t size = ::recv(socket.get(), nullptr, 0, MSG_PEEK | MSG_TRUNC);
  if (size <= 0) throw std::runtime_error("the testbed ended without an answer");
  std::string answer(size, '\0');
  checked(::recv(socket.get(), answer.data(), size, 0), "cannot read the NIC's answer");
  return answer;
}

}  // namespace

int nic_command(const Arguments& arguments) {
  if (arguments.empty() || asks_for_help(arguments)) {
    fmt::print(arguments.empty() ? stderr : stdout, kNicUsage);
    return arguments.empty() ? kUsageStatus : EXIT_SUCCESS;
  }
  const char* const path = std::getenv(abi::kNicSocketVariable);
  if (path == nullptr) {
    throw std::invalid_argument(
        "there is no NIC here: run this on a host of a testbed that has --nic, as in "
        "'nicasim exec DIR h0 -- nicasim nic 0x10'");
  }
  std::string request;
  for (const std::string& word : arguments) request += word + ' ';
  const std::string answer = ask(path, request);
  const std::string text = answer.substr(answer.find('\n') + 1);
  if (!answer.starts_with("ok")) throw std::runtime_error(text);
  fmt::print("{}", text);
  return EXIT_SUCCESS;
}

}  // namespace nicasim::cli
