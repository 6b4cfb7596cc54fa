// Preloaded into memcached: attaches each IPv4 UDP socket that it binds to the cache, and shows the
// cache what the server reads from its clients, when it answers them and when it is idle.
#include <dlfcn.h>
#include <netinet/in.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <mutex>
#include <system_error>

#include "driver/abi/clock_page.h"
#include "host/examples/memcached/cache.h"

#define NICASIM_NEXT(function)                               \
  ([] {                                                      \
    static const auto found = ::dlsym(RTLD_NEXT, #function); \
    return reinterpret_cast<decltype(&(::function))>(found); \
  }())

namespace {

using nicasim::examples::memcached::Cache;

struct SharedCache {
  std::recursive_mutex mutex;  // libnica's own calls come here too
  Cache cache;
};

// Never destroyed, since the server's threads outlive static objects.
SharedCache& shared_cache() {
  static auto& shared = *new SharedCache;
  return shared;
}

// False, with errno, if the action fails. The server's call then fails too, so that it never runs
// half cached, and never acknowledges a write that the cache has missed.
template <typename Action>
bool with_cache(Action action) {
  auto& [mutex, cache] = shared_cache();
  int error = errno;
  bool succeeded = false;
  try {
    const std::lock_guard lock(mutex);
    action(cache);
    succeeded = true;
  } catch (const std::system_error& failure) {
    std::fprintf(stderr, "nica-memcached: %s\n", failure.what());
    error = failure.code().value();
  } catch (const std::exception& failure) {
    std::fprintf(stderr, "nica-memcached: %s\n", failure.what());
    error = EIO;
  }
  errno = error;
  return succeeded;
}

bool is_beyond_loopback(const sockaddr* address, socklen_t size) {
  if (address == nullptr || size < sizeof(sockaddr_in) || address->sa_family != AF_INET) {
    return false;
  }
  const auto& ipv4 = *reinterpret_cast<const sockaddr_in*>(address);
  return ipv4.sin_port != 0 && ntohl(ipv4.sin_addr.s_addr) >> IN_CLASSA_NSHIFT != IN_LOOPBACKNET;
}

bool passes_the_card(int socket, const sockaddr* address, socklen_t size) {
  int protocol = 0;
  socklen_t protocol_size = sizeof protocol;
  return is_beyond_loopback(address, size) &&
         ::getsockopt(socket, SOL_SOCKET, SO_PROTOCOL, &protocol, &protocol_size) == 0 &&
         protocol == IPPROTO_UDP;
}

std::optional<Cache::Time> arrival_of(msghdr& message) {
  cmsghdr* const control = CMSG_FIRSTHDR(&message);
  if (control == nullptr || control->cmsg_type != SCM_TIMESTAMPNS) return {};
  timespec stamp{};
  std::memcpy(&stamp, CMSG_DATA(control), sizeof stamp);
  return Cache::Time(nicasim::abi::to_nanoseconds(stamp));
}

std::string_view bytes_at(const void* buffer, ssize_t size) {
  return {static_cast<const char*>(buffer), static_cast<std::size_t>(size)};
}

int follow_client(int socket) {
  if (socket < 0 || with_cache([&](Cache& cache) { cache.accepted(socket); })) return socket;
  ::close(socket);
  return -1;
}

bool may_reply(int socket) {
  return with_cache([&](Cache& cache) { cache.will_reply(socket); });
}

}  // namespace

extern "C" int bind(int socket, const sockaddr* address, socklen_t size) noexcept {
  const int result = NICASIM_NEXT(bind)(socket, address, size);
  if (result != 0 || !passes_the_card(socket, address, size)) return result;

  const int on = 1;
  if (::setsockopt(socket, SOL_SOCKET, SO_TIMESTAMPNS, &on, sizeof on) != 0 ||
      !with_cache([&](Cache& cache) { cache.attach(socket); })) {
    return -1;
  }
  std::fprintf(stderr, "nica-memcached: UDP port %u is attached\n",
               ntohs(reinterpret_cast<const sockaddr_in*>(address)->sin_port));
  return 0;
}

extern "C" int accept(int socket, sockaddr* address, socklen_t* size) {
  return follow_client(NICASIM_NEXT(accept)(socket, address, size));
}

extern "C" int accept4(int socket, sockaddr* address, socklen_t* size, int flags) {
  return follow_client(NICASIM_NEXT(accept4)(socket, address, size, flags));
}

extern "C" int close(int file) {
  with_cache([&](Cache& cache) { cache.closed(file); });
  return NICASIM_NEXT(close)(file);
}

extern "C" ssize_t recvfrom(int socket, void* buffer, size_t size, int flags, sockaddr* sender,
                            socklen_t* sender_size) {
  if (!with_cache([&](Cache& cache) { cache.will_receive_datagram(socket); })) return -1;
  iovec part{buffer, size};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(timespec))> control{};
  msghdr message{.msg_name = sender,
                 .msg_namelen = sender != nullptr ? *sender_size : 0,
                 .msg_iov = &part,
                 .msg_iovlen = 1,
                 .msg_control = control.data(),
                 .msg_controllen = control.size()};
  const ssize_t received = ::recvmsg(socket, &message, flags);
  if (received < 0) return received;
  if (sender != nullptr) *sender_size = message.msg_namelen;

  const Cache::Datagram datagram{bytes_at(buffer, received).substr(0, size), arrival_of(message),
                                 is_beyond_loopback(sender, message.msg_namelen)};
  const auto show = [&](Cache& cache) { cache.received_datagram(socket, datagram); };
  return with_cache(show) ? received : -1;
}

extern "C" ssize_t read(int file, void* buffer, size_t size) {
  const ssize_t received = NICASIM_NEXT(read)(file, buffer, size);
  const auto show = [&](Cache& cache) { cache.received_bytes(file, bytes_at(buffer, received)); };
  return received <= 0 || with_cache(show) ? received : -1;
}

// Nothing else shows that a write without a reply is done. A thread that only yields amid a
// client's requests finds an event at once.
extern "C" int epoll_wait(int poller, epoll_event* events, int most, int timeout) {
  const int ready = NICASIM_NEXT(epoll_wait)(poller, events, most, 0);
  if (ready != 0 || timeout == 0) return ready;
  with_cache([](Cache& cache) { cache.thread_is_idle(); });
  return NICASIM_NEXT(epoll_wait)(poller, events, most, timeout);
}

extern "C" ssize_t sendmsg(int socket, const msghdr* message, int flags) {
  return may_reply(socket) ? NICASIM_NEXT(sendmsg)(socket, message, flags) : -1;
}

extern "C" ssize_t write(int file, const void* buffer, size_t size) {
  return may_reply(file) ? NICASIM_NEXT(write)(file, buffer, size) : -1;
}
