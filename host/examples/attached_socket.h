// A UDP socket whose traffic passes through an ikernel: the first steps of any NICA server.
#pragma once

#include <nica.h>

#include <cstdint>
#include <memory>
#include <string>

#include "driver/base/unique_fd.h"
#include "host/examples/program.h"
#include "hw/description.h"

namespace nicasim::examples {

template <typename T>
using Owned = std::unique_ptr<T, int (*)(T*)>;

inline Owned<ikernel> create_ikernel(const std::string& interface, const hw::Ikernel& kind) {
  const std::string action =
      "cannot create the " + std::string(kind.name) + " ikernel on " + interface;
  Owned<ikernel> instance(ik_create(interface.c_str(), kind.uuid.data()), ik_destroy);
  check(instance != nullptr, action);
  return instance;
}

inline UniqueFd attach_socket(ikernel* instance, std::uint16_t port) {
  const std::string action = "cannot attach UDP port " + std::to_string(port);
  const sockaddr_in local{.sin_family = AF_INET, .sin_port = htons(port)};
  UniqueFd socket(::socket(AF_INET, SOCK_DGRAM, 0));
  check(socket &&
            ::bind(socket.get(), reinterpret_cast<const sockaddr*>(&local), sizeof local) == 0 &&
            ik_attach(socket.get(), instance, nullptr, nullptr) == 0,
        action);
  return socket;
}

}  // namespace nicasim::examples
