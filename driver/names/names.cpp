// Preloaded under --no-namespaces, where there is no private /etc/hosts: makes the resolver answer
// the simulated hosts' names and addresses with loopback addresses.

#include <dlfcn.h>
#include <netdb.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "driver/abi/environment.h"

namespace {

// What to look up in place of a name.
class Alias {
 public:
  Alias(const char* name, int family) : name_(name) {
    const char* entry = std::getenv(nicasim::abi::kAliasesVariable);
    if (name == nullptr || entry == nullptr) return;
    const std::size_t length = std::strlen(name);
    while (*entry != '\0') {
      const std::size_t size = std::strcspn(entry, " ");
      if (size > length && entry[length] == '=' && ::strncasecmp(entry, name, length) == 0) {
        std::snprintf(address_, sizeof address_, "%s%.*s", family == AF_INET6 ? "::ffff:" : "",
                      static_cast<int>(size - length - 1), entry + length + 1);
        name_ = address_;
        return;
      }
      entry += size + std::strspn(entry + size, " ");
    }
  }
  Alias(const Alias&) = delete;

  const char* get() const { return name_; }

 private:
  const char* name_;
  char address_[INET6_ADDRSTRLEN]{};
};

template <typename Function>
Function* next(const char* name) {
  return reinterpret_cast<Function*>(::dlsym(RTLD_NEXT, name));
}

}  // namespace

extern "C" {

int getaddrinfo(const char* name, const char* service, const addrinfo* hints, addrinfo** result) {
  const Alias alias(name, hints == nullptr ? AF_UNSPEC : hints->ai_family);
  return next<decltype(getaddrinfo)>("getaddrinfo")(alias.get(), service, hints, result);
}

hostent* gethostbyname(const char* name) {
  return next<decltype(gethostbyname)>("gethostbyname")(Alias(name, AF_INET).get());
}

hostent* gethostbyname2(const char* name, int family) {
  return next<decltype(gethostbyname2)>("gethostbyname2")(Alias(name, family).get(), family);
}

int gethostbyname_r(const char* name, hostent* entry, char* buffer, size_t size, hostent** result,
                    int* error) {
  return next<decltype(gethostbyname_r)>("gethostbyname_r")(Alias(name, AF_INET).get(), entry,
                                                            buffer, size, result, error);
}

}  // extern "C"
