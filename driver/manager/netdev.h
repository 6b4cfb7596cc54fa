// The host's network interface in front of the card, and the sockets that clients pass.
#pragma once

#include <cstdint>
#include <string>

#include "driver/card/types.h"

namespace nicasim::manager {

bool is_udp_socket(int fd);

// Addresses are looked up when they are needed, since they may change. Failures are Refusal.
class Netdev {
 public:
  explicit Netdev(std::string name);

  const std::string& name() const { return name_; }
  unsigned index() const;  // 0 if the interface has gone
  card::MacAddress mac() const;
  std::uint32_t address() const;                  // the first of IPv4, in host byte order
  bool has_address(std::uint32_t address) const;  // as any of its own

  // Where `socket` receives IPv4. It must be a bound UDP socket of this network namespace.
  card::Endpoint endpoint_of(int socket) const;

 private:
  std::string name_;
};

}  // namespace nicasim::manager
