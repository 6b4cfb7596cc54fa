#include "driver/manager/netdev.h"

#include <fmt/core.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <netinet/in.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include <cerrno>
#include <cstring>
#include <memory>
#include <optional>
#include <utility>

#include "driver/base/unique_fd.h"
#include "driver/card/errors.h"

namespace nicasim::manager {
namespace {

UniqueFd own_socket() {
  UniqueFd socket(::socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  if (!socket) throw card::Refusal(errno, "the manager cannot open a socket");
  return socket;
}

ifreq query(const std::string& name, unsigned long question, const char* subject) {
  ifreq request{};
  name.copy(request.ifr_name, IFNAMSIZ - 1);
  if (::ioctl(own_socket().get(), question, &request) < 0) {
    const int error = errno;
    throw card::Refusal(error, fmt::format("{} has no {}", name, subject));
  }
  return request;
}

template <typename Value = int>
std::optional<Value> option(int socket, int level, int name) {
  Value value{};
  socklen_t size = sizeof value;
  if (::getsockopt(socket, level, name, &value, &size) < 0) return std::nullopt;
  return value;
}

// Anyone can make a namespace and bind any port in it. Before Linux 5.14 both answers are empty.
bool in_own_namespace(int socket) {
  return option<std::uint64_t>(socket, SOL_SOCKET, SO_NETNS_COOKIE) ==
         option<std::uint64_t>(own_socket().get(), SOL_SOCKET, SO_NETNS_COOKIE);
}

template <typename Address>
Address local_address(int socket) {
  Address address{};
  socklen_t size = sizeof address;
  if (::getsockname(socket, reinterpret_cast<sockaddr*>(&address), &size) < 0) {
    throw card::Refusal(EINVAL, "the socket has no address");
  }
  return address;
}

card::Endpoint ipv4_endpoint(int socket) {
  const auto local = local_address<sockaddr_in>(socket);
  return {ntohl(local.sin_addr.s_addr), ntohs(local.sin_port)};
}

card::Endpoint dual_stack_endpoint(int socket) {
  const auto local = local_address<sockaddr_in6>(socket);
  const bool takes_ipv4 =
      IN6_IS_ADDR_V4MAPPED(&local.sin6_addr) ||
      (IN6_IS_ADDR_UNSPECIFIED(&local.sin6_addr) && option(socket, SOL_IPV6, IPV6_V6ONLY) == 0);
  if (!takes_ipv4) throw card::Refusal(EAFNOSUPPORT, "the socket is for IPv6 only");
  return {ntohl(local.sin6_addr.s6_addr32[3]), ntohs(local.sin6_port)};
}

}  // namespace

bool is_udp_socket(int fd) {
  const int family = option(fd, SOL_SOCKET, SO_DOMAIN).value_or(AF_UNSPEC);
  return (family == AF_INET || family == AF_INET6) &&
         option(fd, SOL_SOCKET, SO_TYPE) == SOCK_DGRAM &&
         option(fd, SOL_SOCKET, SO_PROTOCOL) == IPPROTO_UDP;
}

Netdev::Netdev(std::string name) : name_(std::move(name)) {
  if (name_.size() >= IFNAMSIZ || index() == 0) {
    throw card::Refusal(ENODEV, fmt::format("there is no interface '{}'", name_));
  }
}

unsigned Netdev::index() const {
  return ::if_nametoindex(name_.c_str());
}

card::MacAddress Netdev::mac() const {
  const ifreq answer = query(name_, SIOCGIFHWADDR, "MAC address");
  card::MacAddress mac;
  std::memcpy(mac.data(), answer.ifr_hwaddr.sa_data, mac.size());
  return mac;
}

std::uint32_t Netdev::address() const {
  const ifreq answer = query(name_, SIOCGIFADDR, "IPv4 address");
  sockaddr_in address{};
  std::memcpy(&address, &answer.ifr_addr, sizeof address);
  return ntohl(address.sin_addr.s_addr);
}

bool Netdev::has_address(std::uint32_t address) const {
  ifaddrs* first = nullptr;
  if (::getifaddrs(&first) < 0) throw card::Refusal(errno, "the manager cannot list addresses");
  const std::unique_ptr<ifaddrs, decltype(&::freeifaddrs)> list(first, ::freeifaddrs);
  for (const ifaddrs* entry = first; entry != nullptr; entry = entry->ifa_next) {
    const auto* own = reinterpret_cast<const sockaddr_in*>(entry->ifa_addr);
    if (own == nullptr || own->sin_family != AF_INET) continue;
    if (ntohl(own->sin_addr.s_addr) == address && ::if_nametoindex(entry->ifa_name) == index()) {
      return true;
    }
  }
  return false;
}

card::Endpoint Netdev::endpoint_of(int socket) const {
  const std::optional<int> family = option(socket, SOL_SOCKET, SO_DOMAIN);
  if (!family) throw card::Refusal(ENOTSOCK, "the descriptor is not a socket");
  if (*family != AF_INET && *family != AF_INET6) {
    throw card::Refusal(EAFNOSUPPORT, "the socket is not an IP socket");
  }
  if (!is_udp_socket(socket))
    throw card::Refusal(EPROTONOSUPPORT, "the socket is not a UDP socket");
  if (!in_own_namespace(socket)) {
    throw card::Refusal(EPERM, "the socket belongs to another network namespace");
  }

  card::Endpoint endpoint = family == AF_INET ? ipv4_endpoint(socket) : dual_stack_endpoint(socket);
  if (endpoint.port == 0) throw card::Refusal(EINVAL, "the socket is not bound");
  if (endpoint.address == INADDR_ANY) endpoint.address = address();
  return endpoint;
}

}  // namespace nicasim::manager
