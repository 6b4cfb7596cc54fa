// The addresses that programs give to rdma_cm, and how they travel in a request.
#pragma once

#include <sys/socket.h>

#include <cstdint>
#include <optional>
#include <string>

#include "sim/models/cm/messages.h"
#include "sim/wire/address.h"

namespace nicasim::cm {

// A sockaddr_in, sockaddr_in6 or sockaddr_ib.
struct SocketAddress {
  int family = AF_UNSPEC;
  wire::IpAddress ip;
  std::uint16_t port = 0;
  std::uint32_t interface = 0;   // of a link-local address; 0 for any
  std::uint16_t port_space = 0;  // of AF_IB, which has it in the service ID; 0 for any

  // Throws Refusal for another family, or a size that is not the family's.
  static SocketAddress parse(const void* address, std::size_t size);
  static SocketAddress wildcard(int family);
  // Writes to a sockaddr_storage, and returns the size: 0 for AF_UNSPEC.
  std::uint16_t store(void* storage) const;

  bool is_wildcard() const;
  bool is_loopback() const;
  bool is_link_local() const;
  // Such an address belongs to no adapter.
  bool is_unspecific() const { return is_wildcard() || is_loopback(); }
  std::uint64_t service() const { return std::uint64_t{port_space} << 16 | port; }
  std::string to_string() const;
};

// What starts the private data of a request between IP addresses. AF_IB has none.
struct IpHeader {
  static constexpr std::size_t kBytes = 36;

  SocketAddress source;
  SocketAddress destination;  // its port is not here, but in the service ID

  static std::optional<IpHeader> parse(wire::Bytes private_data);
  std::vector<std::uint8_t> encode() const;
};

}  // namespace nicasim::cm
