// The simulator's side of `--clock sim`.
#pragma once

#include <sys/types.h>

#include <filesystem>
#include <map>

#include "driver/abi/clock_page.h"
#include "driver/base/shared_memory.h"
#include "sim/run/pacing/timekeeper.h"

namespace nicasim::testbed {

// Shows simulated time to programs, and holds it while they react to the adapter, so that how soon
// they get a processor changes no result.
class ProgramClock final : public Timekeeper {
 public:
  // Throws std::system_error.
  explicit ProgramClock(const std::filesystem::path& file);
  ~ProgramClock() override;

  // The process has been given something, or has sent something.
  void await(pid_t process);

  // What programs read from CLOCK_REALTIME now, in nanoseconds.
  std::uint64_t time_of_day() const {
    return page().start_of_day + page().simulated + page().quiet.read();
  }

  bool awaits_reaction() const override { return !awaited_.empty(); }
  void check_reactions() override;
  void time_passed(Time duration, bool waited) override;
  void fell_quiet() override;
  void woke_up() override;

 private:
  class Reaction {
   public:
    explicit Reaction(pid_t process);
    bool is_over();

   private:
    pid_t process_;
    clockid_t processor_clock_{};
    std::int64_t began_;
    std::int64_t processor_time_;  // as first seen, and then as first seen to change
    bool seen_running_ = false;
  };

  abi::ClockPage& page() const { return memory_.as<abi::ClockPage>(); }

  abi::SharedMemory memory_;
  std::map<pid_t, Reaction> awaited_;
  Time unshown_{0};  // the part of a nanosecond that is left over
  std::int64_t quiet_at_last_step_ = 0;
};

}  // namespace nicasim::testbed
