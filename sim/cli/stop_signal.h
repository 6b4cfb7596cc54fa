#pragma once

#include <csignal>

#include "sim/core/progress_line.h"

namespace nicasim::cli {

inline volatile std::sig_atomic_t stop_signal = 0;

// The first signal ends the run with its files complete; a second one ends it at once.
inline void catch_stop_signals() {
  struct sigaction action {};
  action.sa_handler = [](int number) {
    stop_signal = number;
    ProgressLine::hide();
  };
  action.sa_flags = SA_RESTART | SA_RESETHAND;
  for (const int number : {SIGINT, SIGTERM}) ::sigaction(number, &action, nullptr);
}

// The shell gets its whole screen back.
inline void hide_progress_when_suspended() {
  std::signal(SIGTSTP, [](int /*number*/) {
    ProgressLine::hide();
    std::raise(SIGSTOP);
  });
}

}  // namespace nicasim::cli
