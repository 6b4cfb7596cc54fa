#include "sim/launch/progress_watch.h"

#include <ctime>
#include <utility>

#include "sim/launch/process_tree.h"
#include "sim/observe/trace/output_directory.h"

namespace nicasim::testbed {
namespace {

std::uintmax_t size_of_results(const std::filesystem::path& directory) {
  std::uintmax_t bytes = 0;
  for (const std::filesystem::path& name : trace::results_in(directory)) {
    std::error_code removed;
    const std::uintmax_t size = std::filesystem::file_size(directory / name, removed);
    if (!removed) bytes += size;
  }
  return bytes;
}

std::chrono::nanoseconds processor_time_of(pid_t process) {
  clockid_t clock{};
  timespec time{};
  if (::clock_getcpuclockid(process, &clock) == 0) ::clock_gettime(clock, &time);
  return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

}  // namespace

ProgressWatch::ProgressWatch(pid_t simulator, std::filesystem::path directory)
    : simulator_(simulator), directory_(std::move(directory)) {}

bool ProgressWatch::is_stuck(bool finishing) {
  const auto update = [](auto& last, auto now) { return std::exchange(last, now) != now; };
  const bool wrote = update(bytes_, size_of_results(directory_));
  const bool ran = update(processor_time_, processor_time_of(simulator_));
  const bool progress = wrote || (finishing && (ran || any_busy(tree_of(simulator_))));
  idle_samples_ = progress ? 0 : idle_samples_ + 1;
  return idle_samples_ * kInterval >= kLimit;
}

}  // namespace nicasim::testbed
