#pragma once

#include <csignal>

#include "driver/clock/interpose.h"

namespace nicasim::clock {

// Returns the thread's earlier mask. SIGSEGV stays open for the cycle counter.
inline sigset_t block_signals() {
  sigset_t all;
  sigset_t before;
  ::sigfillset(&all);
  ::sigdelset(&all, SIGSEGV);
  NICASIM_STOCK(pthread_sigmask)(SIG_BLOCK, &all, &before);
  return before;
}

inline void restore_signals(const sigset_t& mask) {
  NICASIM_STOCK(pthread_sigmask)(SIG_SETMASK, &mask, nullptr);
}

}  // namespace nicasim::clock
