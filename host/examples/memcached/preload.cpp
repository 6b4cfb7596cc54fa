// Preloaded into memcached: attaches each IPv4 UDP socket that it binds to one instance of the
// memcached ikernel. The instance lasts as long as the process.
#include <dlfcn.h>
#include <nica.h>

#include <cerrno>
#include <charconv>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <system_error>

#include "host/examples/memcached/settings.h"
#include "hw/registers.h"

namespace {

using namespace nicasim::examples::memcached;
namespace cache = nicasim::hw::memcached;

void require(bool succeeded, const std::string& action) {
  if (!succeeded) throw std::system_error(errno, std::generic_category(), action);
}

std::string text_setting(const char* name) {
  const char* text = std::getenv(name);
  if (text == nullptr) throw std::system_error(EINVAL, std::generic_category(), name);
  return text;
}

std::uint32_t number_setting(const char* name) {
  const std::string text = text_setting(name);
  std::uint32_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || *end != '\0') {
    throw std::system_error(EINVAL, std::generic_category(), name);
  }
  return number;
}

ikernel* create_cache() {
  const std::string interface = text_setting(kInterfaceVariable);
  struct ik_create_attrs attributes = {sizeof attributes, number_setting(kLogDramVariable)};
  ikernel* instance =
      ik_create_attrs(interface.c_str(), cache::kDescription.uuid.data(), &attributes);
  require(instance != nullptr, "cannot create the memcached ikernel on " + interface);
  require(ik_write(instance, cache::kMaxAgeMs, static_cast<int>(number_setting(kMaxAgeVariable))) ==
                  0 &&
              ik_write(instance, cache::kHoldOffMs,
                       static_cast<int>(number_setting(kHoldOffVariable))) == 0,
          "cannot set up the cache");
  return instance;
}

bool passes_the_card(int socket, const sockaddr* address, socklen_t size) {
  if (address == nullptr || size < sizeof(sockaddr_in) || address->sa_family != AF_INET) {
    return false;
  }
  const auto& local = *reinterpret_cast<const sockaddr_in*>(address);
  int protocol = 0;
  socklen_t protocol_size = sizeof protocol;
  return local.sin_port != 0 &&
         ntohl(local.sin_addr.s_addr) >> IN_CLASSA_NSHIFT != IN_LOOPBACKNET &&
         ::getsockopt(socket, SOL_SOCKET, SO_PROTOCOL, &protocol, &protocol_size) == 0 &&
         protocol == IPPROTO_UDP;
}

int plain_bind(int socket, const sockaddr* address, socklen_t size) {
  return reinterpret_cast<decltype(&plain_bind)>(::dlsym(RTLD_NEXT, "bind"))(socket, address, size);
}

int bind_and_attach(int socket, const sockaddr* address, socklen_t size) {
  static ikernel* const instance = create_cache();
  if (plain_bind(socket, address, size) != 0) return -1;

  const std::string port =
      "UDP port " + std::to_string(ntohs(reinterpret_cast<const sockaddr_in*>(address)->sin_port));
  require(ik_attach(socket, instance, nullptr, nullptr) == 0, "cannot attach " + port);
  // The cache has not seen what came before that, and a write among it would leave it stale.
  while (::recv(socket, nullptr, 0, MSG_DONTWAIT) >= 0) continue;
  std::fprintf(stderr, "nica-memcached: %s is attached\n", port.c_str());
  return 0;
}

}  // namespace

// A failure to attach is a failure to bind, so the server never runs half cached.
extern "C" int bind(int socket, const sockaddr* address, socklen_t size) noexcept {
  if (!passes_the_card(socket, address, size)) return plain_bind(socket, address, size);
  try {
    return bind_and_attach(socket, address, size);
  } catch (const std::system_error& error) {
    std::fprintf(stderr, "nica-memcached: %s\n", error.what());
    errno = error.code().value();
  } catch (const std::bad_alloc&) {
    errno = ENOMEM;
  }
  return -1;
}
