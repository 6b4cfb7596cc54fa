// The manager's end of the protocol on one connection. It does no I/O and never waits.
#pragma once

#include <cstddef>
#include <optional>
#include <span>

#include "driver/manager/manager.h"
#include "driver/manager/request_reader.h"

namespace nicasim::manager {

// The requests that a VM makes too, under other opcodes: those that name an instance or a ring, and
// no socket.
Bytes serve_owner(Manager& manager, const Client& client, abi::Opcode opcode,
                  const Request& request);

class Session {
 public:
  // `log` is told why requests were refused. Throws Refusal if the client is not to be served.
  Session(Manager& manager, VmChannels& vms, Client client, Log log);
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;

  // What one read gave. Call only after next_reply has given nothing.
  void receive(std::span<const std::byte> bytes, ForeignFd descriptor);

  // Serves at most one request. Gives nothing if more input is needed. Throws only CardLost.
  std::optional<Bytes> next_reply();

  // Frees all that the client owns. Must be called before the session goes, unless the card is
  // lost.
  void close();

 private:
  struct AwaitedSocket {
    abi::Opcode opcode;
    card::InstanceId instance;
  };

  std::optional<Bytes> serve(const Request& request);
  Bytes serve_socket(AwaitedSocket request, const ForeignFd& socket);

  Manager& manager_;
  VmChannels& vms_;
  const Client client_;
  Responder responder_;
  RequestReader reader_;
  std::optional<AwaitedSocket> awaited_;
};

}  // namespace nicasim::manager
