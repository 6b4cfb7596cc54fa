#include "sim/run/batch/watchdog.h"

#include <unistd.h>

#include <condition_variable>
#include <mutex>

#include "sim/core/log.h"
#include "sim/core/progress_line.h"
#include "sim/launch/process.h"
#include "sim/launch/progress_watch.h"

namespace nicasim::testbed {
namespace {

// Returns false if it was stopped first.
bool sleep_until(const std::stop_token& stop, Timeout::Clock::time_point time) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_until(lock, stop, time, [] { return false; });
  return !stop.stop_requested();
}

}  // namespace

std::jthread start_watchdog(const Timeout& timeout, const std::filesystem::path& directory) {
  if (!timeout.limit) return {};
  return std::jthread([timeout, directory](const std::stop_token& stop) {
    ProgressWatch progress(::getpid(), directory);
    for (auto next = timeout.deadline(); sleep_until(stop, next);
         next = Timeout::Clock::now() + ProgressWatch::kInterval) {
      if (!progress.is_stuck(/*finishing=*/false)) continue;
      ProgressLine::hide();
      log("{}, and the simulator has been stuck for {}, so its results are incomplete",
          timeout.message(), format_time(ProgressWatch::kLimit));
      ::_exit(kTimeoutStatus);
    }
  });
}

}  // namespace nicasim::testbed
