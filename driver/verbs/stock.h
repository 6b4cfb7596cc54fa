// The program's own libibverbs, which keeps every device but ours.
#pragma once

#include "driver/preload/interpose.h"

namespace nicasim::verbs {

// Null if the library has no such function.
void* find_stock(const char* name);

}  // namespace nicasim::verbs

// The stock function of this name.
#define NICASIM_STOCK(name)                                            \
  ([] {                                                                \
    static void* const function = ::nicasim::verbs::find_stock(#name); \
    return reinterpret_cast<decltype(&(name))>(function);              \
  }())
