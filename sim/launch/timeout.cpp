#include "sim/launch/timeout.h"

#include <fmt/core.h>
#include <sys/time.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "sim/launch/process.h"
#include "sim/launch/text_file.h"

namespace nicasim::testbed {
namespace {

using namespace std::chrono_literals;

constexpr std::array kEndingSignals{SIGALRM, SIGINT, SIGTERM};

// Made beforehand, since a signal handler cannot allocate.
std::string timeout_line;
std::array<struct sigaction, kEndingSignals.size()> earlier_actions;

void exit_at_once(int signal) {
  if (signal != SIGALRM) ::_exit(128 + signal);
  write_all(STDERR_FILENO, timeout_line);
  ::_exit(kTimeoutStatus);
}

void set_alarm(std::chrono::microseconds delay) {
  const itimerval timer{.it_value = {.tv_sec = delay / 1s, .tv_usec = (delay % 1s).count()}};
  ::setitimer(ITIMER_REAL, &timer, nullptr);
}

}  // namespace

Timeout::Clock::time_point Timeout::deadline() const {
  return limit ? start + std::chrono::ceil<Clock::duration>(*limit) : Clock::time_point::max();
}

std::string Timeout::message() const {
  return "timed out after " + format_time(limit.value_or(Time{0}));
}

ExitOnTimeout::ExitOnTimeout(const Timeout& timeout) {
  timeout_line = fmt::format("nicasim: {}, before the testbed had started\n", timeout.message());
  struct sigaction action {};
  action.sa_handler = exit_at_once;
  for (std::size_t i = 0; i < kEndingSignals.size(); ++i) {
    ::sigaddset(&action.sa_mask, kEndingSignals[i]);
    ::sigaction(kEndingSignals[i], &action, &earlier_actions[i]);
  }
  ::pthread_sigmask(SIG_UNBLOCK, &action.sa_mask, &blocked_before_);
  if (!timeout.limit) return;
  const auto left = timeout.deadline() - Timeout::Clock::now();
  set_alarm(std::max(std::chrono::ceil<std::chrono::microseconds>(left), 1us));
}

ExitOnTimeout::~ExitOnTimeout() {
  set_alarm(0us);
  ::pthread_sigmask(SIG_SETMASK, &blocked_before_, nullptr);
  for (std::size_t i = 0; i < kEndingSignals.size(); ++i) {
    ::sigaction(kEndingSignals[i], &earlier_actions[i], nullptr);
  }
}

}  // namespace nicasim::testbed
