#pragma once

#include <sys/types.h>

#include <chrono>
#include <cstdint>

#include "sim/core/time.h"

namespace nicasim {

// How far a long run has come, on the bottom row of the terminal that is standard error. That row
// is taken out of the scrolling region, so whatever else writes to the terminal needs no care.
class ProgressLine {
 public:
  using Clock = std::chrono::steady_clock;
  static constexpr std::chrono::milliseconds kInterval{500};

  // The line shows only while the process group `job` is in the foreground.
  explicit ProgressLine(pid_t job);
  ProgressLine(const ProgressLine&) = delete;
  ~ProgressLine();

  // False if standard error is no terminal, a dumb one, or NICASIM_PROGRESS is 0.
  bool is_wanted() const { return is_wanted_; }
  bool is_due() const { return is_wanted_ && Clock::now() >= updated_at_ + kInterval; }

  // Shows nothing in the first two seconds, nor while a program has the terminal in raw mode.
  void update(Time simulated, std::uint64_t cycles_evaluated);

  // Gives the row back until the next update. A signal handler may call it.
  static void hide();

 private:
  pid_t job_;
  bool is_wanted_;
  Clock::time_point started_at_ = Clock::now();
  Clock::time_point updated_at_ = started_at_;
  std::uint64_t cycles_ = 0;
  unsigned columns_ = 0;
};

}  // namespace nicasim
