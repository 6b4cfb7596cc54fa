#pragma once

#include <netdb.h>
#include <sys/socket.h>

#include <cstdint>
#include <memory>
#include <stdexcept>
#include <string>

#include "host/examples/program.h"

namespace nicasim::examples {

// Gives a UDP socket its destination.
inline void connect_to_peer(int socket, const std::string& host, std::uint32_t port) {
  const addrinfo hints{.ai_family = AF_INET, .ai_socktype = SOCK_DGRAM};
  addrinfo* found = nullptr;
  if (const int error = ::getaddrinfo(host.c_str(), std::to_string(port).c_str(), &hints, &found)) {
    throw std::runtime_error("cannot resolve " + host + ": " + ::gai_strerror(error));
  }
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> peer(found, ::freeaddrinfo);
  const std::string action = "cannot reach " + host;
  check(::connect(socket, peer->ai_addr, peer->ai_addrlen) == 0, action);
}

}  // namespace nicasim::examples
