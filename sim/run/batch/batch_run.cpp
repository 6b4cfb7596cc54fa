#include "sim/run/batch/batch_run.h"

#include "sim/core/first_failure.h"
#include "sim/core/log.h"
#include "sim/core/progress_line.h"
#include "sim/launch/process.h"
#include "sim/observe/replay/journal_file.h"
#include "sim/observe/trace/earlier_results.h"
#include "sim/run/batch/lockstep.h"
#include "sim/run/batch/watchdog.h"

namespace nicasim::testbed {
namespace {

// How long models may go on once nothing is left to deliver. An ikernel need never be idle.
constexpr Time kAfterglow = std::chrono::microseconds(100);
constexpr std::chrono::milliseconds kWallCheckInterval{10};
constexpr int kSignalStatus = 128;

// The others keep only their recordings, in a temporary directory, and hand them over at the end.
Outputs outputs_of_rank(const Outputs& outputs, const Team& team) {
  return team.leads() ? outputs : Outputs{.instruments = outputs.instruments};
}

class BatchRun {
 public:
  BatchRun(const Launch& launch, Team& team)
      : launch_(launch),
        team_(team),
        outputs_(outputs_of_rank(launch.outputs, team)),
        directory_(outputs_.directory),
        recorder_(outputs_, directory_,
                  team.leads() ? launch.config.flows : std::span<const traffic::Flow>()),
        event_log_(launch.outputs, scheduler_, recorder_, launch.timeout),
        lockstep_(launch.config, team, scheduler_, event_log_) {
    recorder_.instruments().start();
    earlier_.run_has_started();
    // If nothing goes into a temporary directory, a rank that is killed need not leave one.
    if (!outputs_.directory && !outputs_.instruments.record) directory_.clean_up();
  }

  int run() {
    recorder_.record(
        [this] {
          FirstFailure failure;
          failure.attempt([this] { simulate(); });
          watchdog_ = {};
          failure.rethrow();
          merge_results();
          if (event_log_.failure()) std::rethrow_exception(event_log_.failure());
        },
        [this] { return total_.value(); });
    if (team_.leads() && status_ == 0) report_idle_faults(launch_.config, total_.value());
    return status_;
  }

 private:
  using Clock = std::chrono::steady_clock;

  void simulate() {
    ProgressLine progress(::getpgrp());
    Time busy_at{0};
    Lockstep::Standing all = lockstep_.confer(0);
    while (all.status == 0 && all.next_work != Time::max()) {
      if (all.has_flows || all.has_frames) busy_at = all.next_work;
      if (all.next_work > busy_at + kAfterglow) break;
      all = lockstep_.confer(take_step(all.next_work, progress));
    }
    status_ = all.status == 0 && all.has_flows ? kFaultStatus : all.status;
    // After a model has failed, its rank has work left from before that time.
    if (all.next_work > all.now) lockstep_.wait_until(all.now);
    if (status_ != 0) explain(all.status);
  }

  // Returns the status with which this rank wants to stop, or 0.
  int take_step(Time start, ProgressLine& progress) {
    if (event_log_.failure()) return kFaultStatus;
    try {
      lockstep_.step_from(start);
    } catch (const std::exception& error) {
      log_line(error.what());
      return kFaultStatus;
    }
    const Clock::time_point wall = Clock::now();
    if (wall < next_wall_check_) return 0;
    next_wall_check_ = wall + kWallCheckInterval;
    if (progress.is_due()) progress.update(start, lockstep_.hardware().cycles_evaluated());
    if (const int signal = team_.signal(); signal != 0) return kSignalStatus + signal;
    return wall >= launch_.timeout.deadline() ? kTimeoutStatus : 0;
  }

  void explain(int status) {
    if (status == kFaultStatus) return;
    const int signal = std::max(status - kSignalStatus, 0);
    if (team_.leads()) {
      log_line(signal != 0                ? "received " + signal_name(signal)
               : status == kTimeoutStatus ? launch_.timeout.message()
                                          : "nothing has work, yet some flows have not finished");
    }
    // Test runners and timeout(1) send SIGTERM when their own time is up.
    if (signal == 0 || signal == SIGTERM) describe_queue_pairs();
  }

  void describe_queue_pairs() {
    ranks::Parcel own;
    for (const auto& node : lockstep_.hardware().nodes()) {
      for (const std::string& line : node->traffic().describe()) ranks::Packer(own).text(line);
    }
    std::vector<std::string> lines;
    for (const ranks::Parcel& parcel : team_.gather(std::move(own))) {
      for (ranks::Unpacker in(parcel); !in.empty();) lines.emplace_back(in.text());
    }
    recorder_.report_queue_pairs(lines);
  }

  void merge_results() {
    recorder_.instruments().close();
    total_ = team_.add_up(lockstep_.hardware().stats());
    if (outputs_.instruments.record) {
      team_.collect_files(directory_.path(), replay::journals_in(directory_.path()));
    }
  }

  const Launch& launch_;
  Team& team_;
  Clock::time_point next_wall_check_;

  Outputs outputs_;
  RunDirectory directory_;
  trace::EarlierResults earlier_{directory_.path()};
  std::jthread watchdog_ = start_watchdog(launch_.timeout, directory_.path());
  SystemcScheduler scheduler_;
  Recorder recorder_;
  EventLog event_log_;
  Lockstep lockstep_;

  int status_ = 0;
  std::optional<Stats> total_;
};

}  // namespace

int run_batch(const Launch& launch, bool split, const std::string& description) {
  Team team(split);
  if (const auto rank = team.find_dissenter(description)) {
    if (team.leads()) {
      log("rank {} was given another testbed file, other options or another version of nicasim "
          "than rank 0. For runs that are independent, set NICASIM_SPLIT=0",
          *rank);
    }
    team.finish();
    return kMistakeStatus;
  }
  const int status = BatchRun(launch, team).run();
  team.finish();
  if (!split && team.signal() != 0) die_of(team.signal());
  return status;
}

}  // namespace nicasim::testbed
