#pragma once

#include <dlfcn.h>

#define NICASIM_EXPORT extern "C" [[gnu::visibility("default")]]

// The C library's own version of a function that this library replaces.
#define NICASIM_STOCK(function)                              \
  ([] {                                                      \
    static const auto found = ::dlsym(RTLD_NEXT, #function); \
    return reinterpret_cast<decltype(&(function))>(found);   \
  }())
