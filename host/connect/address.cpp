#include "host/connect/address.h"

#include <arpa/inet.h>
#include <netdb.h>

#include <array>
#include <cstring>
#include <future>
#include <thread>

#include "host/connect/errors.h"
#include "host/connect/owned.h"

namespace nicasim::connect {
namespace {

constexpr std::size_t kIpv4Offset = 12;  // in an IPv4-mapped address
constexpr std::size_t kGidDigits = 2 * sizeof(ibv_gid);

in6_addr as_ipv6(const ibv_gid& gid) {
  in6_addr address;
  std::memcpy(&address, gid.raw, sizeof address);
  return address;
}

// Rewrites the forms of a GID that the resolver does not know, or takes for IPv6.
std::string resolver_text(const std::string& name) {
  std::string text = name;
  if (name.size() == kGidDigits && name.find_first_not_of("0123456789abcdefABCDEF") == name.npos) {
    for (std::size_t group_end = kGidDigits - 4; group_end > 0; group_end -= 4) {
      text.insert(group_end, ":");
    }
  }
  ibv_gid gid;
  if (::inet_pton(AF_INET6, text.c_str(), gid.raw) != 1) return name;
  return kind_of(gid) == GidKind::kIpv4 ? to_string(gid).substr(std::strlen("::ffff:")) : text;
}

std::vector<SocketAddress> ask_resolver(const std::string& name, std::uint16_t port) {
  const addrinfo hints{.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* first = nullptr;
  const int status =
      ::getaddrinfo(resolver_text(name).c_str(), std::to_string(port).c_str(), &hints, &first);
  if (status != 0) {
    fail(EHOSTUNREACH, "cannot resolve '" + name + "' (" + ::gai_strerror(status) + ")");
  }
  const Owned<addrinfo, ::freeaddrinfo> list(first);
  std::vector<SocketAddress> addresses;
  for (const addrinfo* entry = first; entry != nullptr; entry = entry->ai_next) {
    addresses.emplace_back(*entry->ai_addr);
  }
  return addresses;
}

}  // namespace

GidKind kind_of(const ibv_gid& gid) {
  const in6_addr address = as_ipv6(gid);
  if (IN6_IS_ADDR_V4MAPPED(&address)) return GidKind::kIpv4;
  return IN6_IS_ADDR_LINKLOCAL(&address) ? GidKind::kLinkLocal : GidKind::kIpv6;
}

std::string to_string(const ibv_gid& gid) {
  std::array<char, INET6_ADDRSTRLEN> text{};
  return ::inet_ntop(AF_INET6, gid.raw, text.data(), text.size());
}

SocketAddress::SocketAddress(const sockaddr& address) {
  std::memcpy(&v6_, &address, address.sa_family == AF_INET ? sizeof v4_ : sizeof v6_);
  if (family() == AF_INET || kind_of(gid()) != GidKind::kIpv4) return;
  sockaddr_in plain{.sin_family = AF_INET, .sin_port = v6_.sin6_port};
  std::memcpy(&plain.sin_addr, &v6_.sin6_addr.s6_addr[kIpv4Offset], sizeof plain.sin_addr);
  v4_ = plain;
}

SocketAddress SocketAddress::wildcard(sa_family_t family, std::uint16_t port) {
  SocketAddress address;
  address.v6_.sin6_family = family;
  address.set_port(port);
  return address;
}

ibv_gid SocketAddress::gid() const {
  ibv_gid gid{};
  if (family() == AF_INET6) {
    std::memcpy(gid.raw, &v6_.sin6_addr, sizeof gid.raw);
  } else {
    gid.raw[kIpv4Offset - 2] = gid.raw[kIpv4Offset - 1] = 0xff;
    std::memcpy(&gid.raw[kIpv4Offset], &v4_.sin_addr, sizeof v4_.sin_addr);
  }
  return gid;
}

std::string SocketAddress::to_string() const {
  return resolver_text(connect::to_string(gid())) + " port " + std::to_string(port());
}

// getaddrinfo cannot be given a limit or be interrupted, so it runs on a thread that a caller who
// is out of time leaves behind.
std::vector<SocketAddress> resolve(const std::string& name, std::uint16_t port, Deadline deadline) {
  std::packaged_task<std::vector<SocketAddress>()> lookup(
      [name, port] { return ask_resolver(name, port); });
  auto answer = lookup.get_future();
  std::thread(std::move(lookup)).detach();
  if (answer.wait_until(deadline.end()) != std::future_status::ready) {
    fail(ETIMEDOUT, "resolving '" + name + "'");
  }
  return answer.get();
}

}  // namespace nicasim::connect
