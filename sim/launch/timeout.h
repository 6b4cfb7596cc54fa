// --timeout, which counts on the wall clock from the moment the command was given.
#pragma once

#include <chrono>
#include <csignal>
#include <optional>
#include <stdexcept>
#include <string>

#include "sim/core/time.h"

namespace nicasim::testbed {

struct Timeout {
  using Clock = std::chrono::steady_clock;

  Clock::time_point start = Clock::now();
  std::optional<Time> limit;

  Clock::time_point deadline() const;
  bool has_passed() const { return Clock::now() >= deadline(); }
  // "timed out after 5s"
  std::string message() const;
};

// The time ran out before the run had started.
class TimedOut : public std::runtime_error {
 public:
  explicit TimedOut(const Timeout& timeout) : runtime_error(timeout.message()) {}
};

// While one lives, the timeout, SIGINT and SIGTERM end the process at once, with their usual
// status. It is for long work that cannot be interrupted, and leaves nothing to clean up.
class ExitOnTimeout {
 public:
  explicit ExitOnTimeout(const Timeout& timeout);
  ExitOnTimeout(const ExitOnTimeout&) = delete;
  ~ExitOnTimeout();

 private:
  sigset_t blocked_before_{};
};

}  // namespace nicasim::testbed
