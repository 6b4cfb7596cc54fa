#include "driver/cm/route.h"

#include <sys/syscall.h>

#include "driver/abi/environment.h"
#include "driver/base/unique_fd.h"
#include "driver/preload/host.h"

namespace nicasim::cm {

abi::CmRoute route_to(const sockaddr* destination, socklen_t size) {
  abi::CmRoute route{};
  const bool has_own_routes = preload::host_variable(abi::kAliasesVariable) == nullptr;
  const bool is_ip = destination->sa_family == AF_INET || destination->sa_family == AF_INET6;
  if (!has_own_routes || !is_ip || size > sizeof(sockaddr_in6)) return route;

  // Past the C library, where librspreload would make an rsocket of it.
  const UniqueFd probe(static_cast<int>(
      ::syscall(SYS_socket, destination->sa_family, SOCK_DGRAM | SOCK_CLOEXEC, 0)));
  // The adapter has IPv6 addresses even where the kernel has no IPv6.
  if (!probe && errno == EAFNOSUPPORT) return route;
  socklen_t source_size = sizeof route.source;
  if (!probe || ::connect(probe.get(), destination, size) != 0 ||
      ::getsockname(probe.get(), reinterpret_cast<sockaddr*>(&route.source), &source_size) != 0) {
    route.error = errno;
  }
  return route;
}

}  // namespace nicasim::cm
