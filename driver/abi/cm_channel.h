// An rdma_cm event channel: one SOCK_SEQPACKET connection to the simulator.
//
// The driver sends each command with a socket for its reply, so threads can share a channel
// without a lock. The simulator sends only one-byte tokens, and one lies in the
// socket while events wait. The descriptor is therefore readable just when the kernel's would be.
#pragma once

#include <sys/socket.h>

// The C library's definitions must come before the kernel's.
#include <netinet/in.h>

#include <rdma/rdma_user_cm.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>

namespace nicasim::abi {

// What the host's routing table says of a destination. All zero if it was not asked.
struct CmRoute {
  std::int32_t error;
  sockaddr_storage source;
};

struct CmRequest {
  rdma_ucm_cmd_hdr header;
  std::array<std::byte, 512> command;  // the kernel's structure, padded with zeros
  CmRoute route;                       // for RESOLVE_ADDR
  std::array<std::byte, 8> option;     // the start of the value that SET_OPTION points to
  std::uint8_t from_stranger;          // not from the process and user that opened the channel

  template <typename Command>
  Command as() const {
    static_assert(sizeof(Command) <= sizeof command);
    Command result;
    std::memcpy(&result, command.data(), sizeof result);
    return result;
  }
};

struct CmReply {
  std::int32_t error;
  // This channel, or the one that MIGRATE_ID names, has a token too many.
  bool take_token;
  bool take_source_token;
  std::uint16_t response_bytes;
  std::array<std::byte, 512> response;
};

}  // namespace nicasim::abi
