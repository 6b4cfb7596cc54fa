// Names of peers, as socket addresses and as GIDs.
#pragma once

#include <infiniband/verbs.h>
#include <netinet/in.h>

#include <cstdint>
#include <exception>
#include <span>
#include <string>
#include <vector>

#include "host/connect/deadline.h"
#include "host/connect/errors.h"

namespace nicasim::connect {

// Only GIDs of one kind can reach each other.
enum class GidKind { kIpv4, kIpv6, kLinkLocal };

GidKind kind_of(const ibv_gid& gid);
std::string to_string(const ibv_gid& gid);

// An IPv4 or IPv6 address with a port. An IPv4-mapped address always becomes IPv4.
class SocketAddress {
 public:
  explicit SocketAddress(const sockaddr& address);
  static SocketAddress wildcard(sa_family_t family, std::uint16_t port);

  sockaddr* get() { return reinterpret_cast<sockaddr*>(&v6_); }
  socklen_t size() const { return family() == AF_INET ? sizeof v4_ : sizeof v6_; }
  sa_family_t family() const { return v6_.sin6_family; }
  std::uint16_t port() const { return ntohs(v6_.sin6_port); }
  void set_port(std::uint16_t port) { v6_.sin6_port = htons(port); }
  ibv_gid gid() const;  // as RoCE v2 derives it
  std::string to_string() const;

  // The index of the interface that a link-local address is on, or 0.
  std::uint32_t scope() const { return family() == AF_INET6 ? v6_.sin6_scope_id : 0; }
  void set_scope(std::uint32_t interface_index) { v6_.sin6_scope_id = interface_index; }

 private:
  SocketAddress() = default;

  union {
    sockaddr_in6 v6_{};
    sockaddr_in v4_;
  };
};

// `name` is a host name, an IPv4 or IPv6 address, or a GID written as IPv6 or as 32 hex digits.
// The result is never empty.
std::vector<SocketAddress> resolve(const std::string& name, std::uint16_t port, Deadline deadline);

// listen(address) for the IPv6 wildcard, or for IPv4's where the system has no IPv6.
template <typename Listen>
auto on_every_address(std::uint16_t port, Listen listen) {
  try {
    return listen(SocketAddress::wildcard(AF_INET6, port));
  } catch (const std::system_error& error) {
    if (error.code() != std::errc::address_family_not_supported) throw;
    return listen(SocketAddress::wildcard(AF_INET, port));
  }
}

// The result of attempt(address, deadline) for the first address at which it does not throw. If it
// throws for all, the first failure is the one reported.
template <typename Attempt>
auto first_to_succeed(std::span<const SocketAddress> addresses, Deadline deadline,
                      Attempt attempt) {
  std::exception_ptr first_failure;
  for (; !addresses.empty(); addresses = addresses.subspan(1)) {
    try {
      return attempt(addresses.front(), deadline.share(addresses.size()));
    } catch (const std::system_error&) {
      if (!first_failure) first_failure = std::current_exception();
    }
  }
  if (!first_failure) fail(EDESTADDRREQ, "there is no address to try");
  std::rethrow_exception(first_failure);
}

}  // namespace nicasim::connect
