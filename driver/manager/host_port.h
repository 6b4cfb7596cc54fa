// A guest's end of the VM protocol's stream.
#pragma once

#include <chrono>
#include <span>
#include <string>

#include "driver/base/unique_fd.h"
#include "driver/manager/messages.h"
#include "driver/manager/vm_protocol.h"

namespace nicasim::manager {

class HostPort {
 public:
  using Timeout = std::chrono::milliseconds;

  // `path` is a virtio-serial port, or a Unix socket that stands for one.
  explicit HostPort(const std::string& path);

  // Gives the reply's body. An error reply is a Refusal, and leaves the stream in step. No reply in
  // time, or one that does not fit the request, is CardLost.
  Bytes exchange(vm::Opcode opcode, std::span<const std::byte> body, Timeout timeout);

  // Reads and forgets whatever comes within that time.
  void discard_input(Timeout timeout);

 private:
  void send(std::span<const std::byte> data, Timeout timeout);
  void receive(std::span<std::byte> data, Timeout timeout);
  void await(short event, Timeout timeout);

  UniqueFd port_;
};

}  // namespace nicasim::manager
