// What the manager asks of a simulated card: register accesses, and who owns a queue pair.
// Each request is one SOCK_SEQPACKET message, or one of secure_channel.h, and gets one reply, in
// order. A card in front of a real adapter answers kQpOwner with ENOSYS.
#pragma once

#include <cstdint>

namespace nicasim::abi {

enum class CardOperation : std::uint32_t {
  kRead = 1,     // replies with the register's value
  kWrite = 2,    // replies once the bus has acknowledged the write
  kQpOwner = 3,  // `address` is a QP number; replies with its owner's process id, or ENOENT
};

struct CardRequest {
  CardOperation operation;
  std::uint32_t address;
  std::uint32_t value;
};

struct CardReply {
  std::uint32_t status;  // 0, or an errno
  std::uint32_t value;
};

}  // namespace nicasim::abi
