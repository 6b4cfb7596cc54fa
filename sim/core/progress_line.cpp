#include "sim/core/progress_line.h"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include <atomic>
#include <cstdlib>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>

namespace nicasim {
namespace {

using namespace std::chrono_literals;

constexpr auto kLongRun = 2s;
constexpr unsigned kLeastRows = 4;

// Each sequence saves the cursor and restores it, and goes out in one write, which a terminal does
// not mix with others. Reserving first steps down and up, to scroll if the last row is in
// use.
constexpr std::string_view kReserve = "\033D\033[A\0337\033[B\r\033[J\033[1;{}r\0338";
constexpr std::string_view kDraw = "\0337\033[{};1H\033[0m\033[2K\033[7m{}\033[0m\0338";
constexpr std::string_view kRelease = "\0337\033[r\033[999;1H\033[2K\0338";

std::atomic<unsigned> reserved_row = 0;

void put(std::string_view text) {
  std::ignore = ::write(STDERR_FILENO, text.data(), text.size());
}

std::string_view variable(const char* name) {
  const char* const value = std::getenv(name);
  return value != nullptr ? value : "";
}

// An editor or a pager turns lines off, and has the whole screen.
bool is_free_for(pid_t job) {
  const pid_t foreground = ::tcgetpgrp(STDERR_FILENO);
  termios settings{};
  return (foreground <= 0 || foreground == job) && ::tcgetattr(STDERR_FILENO, &settings) == 0 &&
         (settings.c_lflag & ICANON) != 0;
}

std::string format_rate(double per_second) {
  if (per_second >= 1e6) return fmt::format("{:.1f}M", per_second / 1e6);
  if (per_second >= 1e3) return fmt::format("{:.0f}k", per_second / 1e3);
  return fmt::format("{:.0f}", per_second);
}

}  // namespace

ProgressLine::ProgressLine(pid_t job)
    : job_(job),
      is_wanted_(::isatty(STDERR_FILENO) != 0 && !variable("TERM").empty() &&
                 variable("TERM") != "dumb" && variable("NICASIM_PROGRESS") != "0") {}

ProgressLine::~ProgressLine() {
  hide();
}

void ProgressLine::update(Time simulated, std::uint64_t cycles_evaluated) {
  const Clock::time_point now = Clock::now();
  const std::chrono::duration<double> interval = now - std::exchange(updated_at_, now);
  const double rate =
      (cycles_evaluated - std::exchange(cycles_, cycles_evaluated)) / interval.count();
  if (!is_wanted_ || now - started_at_ < kLongRun) return;

  winsize size{};
  ::ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
  if (size.ws_row < kLeastRows || size.ws_col == 0 || !is_free_for(job_)) return hide();

  const auto seconds = (now - started_at_) / 1s;
  std::string text = fmt::format("nicasim: {} simulated in {}:{:02}", format_time(simulated),
                                 seconds / 60, seconds % 60);
  if (cycles_evaluated != 0) text += fmt::format(", {} cycles/s", format_rate(rate));
  text.resize(std::min<std::size_t>(text.size(), size.ws_col - 1));
  // A terminal forgets the region when its size changes.
  const bool same_row = reserved_row.exchange(size.ws_row) == size.ws_row;
  const bool same_columns = std::exchange(columns_, size.ws_col) == size.ws_col;
  put((same_row && same_columns ? "" : fmt::format(kReserve, size.ws_row - 1)) +
      fmt::format(kDraw, size.ws_row, text));
}

void ProgressLine::hide() {
  if (reserved_row.exchange(0) != 0) put(kRelease);
}

}  // namespace nicasim
