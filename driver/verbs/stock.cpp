#include "driver/verbs/stock.h"

#include <dlfcn.h>

#include <string_view>

namespace nicasim::verbs {
namespace {

decltype(&dlopen) next_dlopen() {
  static void* const function = ::dlsym(RTLD_NEXT, "dlopen");
  return reinterpret_cast<decltype(&dlopen)>(function);
}

// Not inlined, because a local variable would keep its caller from making a tail call.
[[gnu::noinline]] const char* redirect(const char* path) {
  if (path == nullptr) return path;
  std::string_view name(path);
  name.remove_prefix(name.rfind('/') + 1);
  Dl_info self{};
  const bool verbs = name == "libibverbs.so" || name == "libibverbs.so.1";
  return verbs && ::dladdr(reinterpret_cast<void*>(&find_stock), &self) != 0 ? self.dli_fname
                                                                             : path;
}

}  // namespace

void* find_stock(const char* name) {
  static void* const library = next_dlopen()("libibverbs.so.1", RTLD_NOW);
  return ::dlsym(library, name);
}

}  // namespace nicasim::verbs

// A program that loads libibverbs by name would miss the preload, so it gets this library, which
// links the stock one. The tail call keeps the caller's own search path in force.
NICASIM_EXPORT void* dlopen(const char* path, int flags) noexcept {
  return nicasim::verbs::next_dlopen()(nicasim::verbs::redirect(path), flags);
}
