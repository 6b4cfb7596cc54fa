#pragma once

#include <sys/types.h>

#include <atomic>
#include <bit>
#include <chrono>
#include <mutex>
#include <span>
#include <vector>

#include "driver/abi/unix_socket.h"
#include "driver/abi/verbs_commands.h"

namespace nicasim::verbs {

// Carries a verb's errno out to the exported function, which is as far as it goes.
struct Failure {
  int error;
};

inline void require(bool condition, int error = EINVAL) {
  if (!condition) throw Failure{error};
}

// Null outside a simulated host.
const char* socket_path();

// The command channel to the simulated adapter. Thread-safe.
class Connection {
 public:
  Connection();

  // Fails with EIO once the simulator has gone, and with EPERM in a forked child.
  template <typename Command>
  typename Command::Reply call(const Command& command, std::vector<UniqueFd>* received = nullptr,
                               std::span<const int> sent = {}) {
    abi::Response<Command> response{};
    std::vector<UniqueFd> unwanted;
    exchange(bytes_of(request_for(command)), sent, writable_bytes_of(response),
             received != nullptr ? *received : unwanted);
    require(response.error == 0, static_cast<int>(response.error));
    return response.reply;
  }

  void ring_doorbell(abi::Handle qp);

  bool inherited() const;
  bool lost() const { return lost_; }
  // Brings lost() up to date, unless that was done a moment ago.
  void check_for_hangup(std::chrono::steady_clock::time_point now);

 private:
  template <typename Command>
  static abi::Request<Command> request_for(const Command& command) {
    return {.command = std::bit_cast<std::array<std::byte, sizeof command>>(command)};
  }

  void exchange(std::span<const std::byte> request, std::span<const int> sent,
                std::span<std::byte> response, std::vector<UniqueFd>& received);

  UniqueFd socket_;
  pid_t opener_;
  std::mutex mutex_;
  std::atomic<bool> lost_ = false;
  std::atomic<std::chrono::steady_clock::time_point> next_check_{};
};

}  // namespace nicasim::verbs
