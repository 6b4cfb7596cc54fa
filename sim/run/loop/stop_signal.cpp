#include "sim/run/loop/stop_signal.h"

#include <sys/eventfd.h>

#include <atomic>
#include <chrono>
#include <csignal>

#include "sim/core/progress_line.h"
#include "sim/core/system_error.h"
#include "sim/launch/signals.h"

namespace nicasim::testbed {
namespace {

// Atomic, because the handler may run on any thread.
std::atomic<int> first_signal = 0;
std::atomic<std::chrono::steady_clock::time_point> first_signal_at;
int wake_fd = -1;

void on_stop_signal(int number) {
  const auto now = std::chrono::steady_clock::now();
  if (first_signal == 0) {
    const int interrupted_errno = errno;
    first_signal_at = now;
    first_signal = number;
    ::eventfd_write(wake_fd, 1);
    ProgressLine::hide();
    errno = interrupted_errno;
  } else if (number != SIGHUP && now > first_signal_at.load() + kSignalEcho) {
    die_of(number);
  }
}

}  // namespace

void catch_stop_signals() {
  if (wake_fd < 0) wake_fd = checked(::eventfd(0, EFD_CLOEXEC), "cannot receive signals");
  struct sigaction action {};
  action.sa_handler = on_stop_signal;
  action.sa_flags = SA_RESTART;
  ::sigfillset(&action.sa_mask);
  for (const int number : {SIGINT, SIGTERM}) ::sigaction(number, &action, nullptr);
  if (!ignores_hangups()) ::sigaction(SIGHUP, &action, nullptr);
  for (const int number : {SIGPIPE, SIGTTOU, SIGXFSZ}) std::signal(number, SIG_IGN);
  std::signal(SIGCHLD, SIG_DFL);  // ignoring it, as a parent may, discards exit statuses
  Signals::unblock_all();         // the launcher's children inherit its mask
}

int stop_signal() {
  return first_signal;
}

int stop_signal_fd() {
  return wake_fd;
}

}  // namespace nicasim::testbed
