#pragma once

#include <sys/types.h>

#include <chrono>
#include <cstdint>
#include <filesystem>

namespace nicasim::testbed {

// Tells a simulator that is slow to end from one that is stuck. It counts samples rather than time,
// so a pause of the whole machine does not pass for a hang.
class ProgressWatch {
 public:
  static constexpr std::chrono::milliseconds kInterval{100};
  static constexpr std::chrono::seconds kLimit{20};

  ProgressWatch(pid_t simulator, std::filesystem::path directory);

  // Call every kInterval. Growing results are progress. So is any work once the simulator is
  // `finishing` them; before that, it may be a model in an endless loop.
  bool is_stuck(bool finishing);

 private:
  pid_t simulator_;
  std::filesystem::path directory_;
  std::uintmax_t bytes_ = 0;
  std::chrono::nanoseconds processor_time_{0};
  int idle_samples_ = 0;
};

}  // namespace nicasim::testbed
