#pragma once

#include <dlfcn.h>

#include <atomic>

// A thread may be cancelled in a replacement that is not noexcept. Such a one must hold no object
// with a destructor, since this library's copy of the unwinder cannot take over from the program's.
#define NICASIM_EXPORT extern "C" [[gnu::visibility("default")]]

// The C library's own version of a function that this library replaces. The static has no guard,
// whose wait would call syscall() and so come back here.
#define NICASIM_STOCK(function)                                   \
  ([] {                                                           \
    static constinit std::atomic<void*> found = nullptr;          \
    if (found == nullptr) found = ::dlsym(RTLD_NEXT, #function);  \
    return reinterpret_cast<decltype(&(function))>(found.load()); \
  }())
