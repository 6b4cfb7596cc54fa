#pragma once

#include <chrono>
#include <csignal>

#include "sim/core/progress_line.h"
#include "sim/launch/signals.h"

namespace nicasim::cli {

inline volatile std::sig_atomic_t stop_signal = 0;

// The first signal ends the run with its files complete, and a second one ends it at once. An
// output that is closed, or a limit on the size of files, only makes a write fail.
inline void catch_stop_signals() {
  struct sigaction action {};
  action.sa_handler = [](int number) {
    static std::chrono::steady_clock::time_point first;
    const auto now = std::chrono::steady_clock::now();
    if (stop_signal == 0) {
      stop_signal = number;
      first = now;
      ProgressLine::hide();
    } else if (number != SIGHUP && now > first + testbed::kSignalEcho) {
      testbed::die_of(number);
    }
  };
  action.sa_flags = SA_RESTART;
  ::sigfillset(&action.sa_mask);
  for (const int number : {SIGINT, SIGTERM}) ::sigaction(number, &action, nullptr);
  if (!testbed::ignores_hangups()) ::sigaction(SIGHUP, &action, nullptr);
  for (const int number : {SIGPIPE, SIGXFSZ}) std::signal(number, SIG_IGN);
}

// The shell gets its whole screen back.
inline void hide_progress_when_suspended() {
  std::signal(SIGTSTP, [](int /*number*/) {
    ProgressLine::hide();
    std::raise(SIGSTOP);
  });
}

}  // namespace nicasim::cli
