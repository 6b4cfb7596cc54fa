#include "sim/launch/guard.h"

#include <sys/prctl.h>
#include <sys/wait.h>

#include "sim/core/log.h"
#include "sim/launch/event_loop.h"
#include "sim/launch/process.h"
#include "sim/launch/process_tree.h"

namespace nicasim::testbed {

int run_guarded(const RunDirectory& directory, const std::function<int(pid_t job)>& supervise) {
  // A shell that executed us may have left children of its own, such as a process substitution.
  const std::vector<pid_t> inherited = descendants_of(::getpid());
  adopt_orphans();
  EventLoop loop;

  const pid_t guard = ::getpid();
  const pid_t job = ::getpgrp();
  const pid_t supervisor = fork_child([&] {
    ::setpgid(0, 0);
    ::prctl(PR_SET_PDEATHSIG, SIGTERM);
    if (::getppid() != guard) ::raise(SIGTERM);
    try {
      const int status = supervise(job);
      directory.clean_up();
      return status;
    } catch (const std::exception&) {
      directory.clean_up();
      throw;
    }
  });

  int received = 0;
  std::optional<int> wait_status;
  loop.on_exit(supervisor, [&](int status) { wait_status = status; });
  loop.on_signal([&](int signal) {
    received = signal;
    if (!wait_status) ::kill(supervisor, signal);
  });
  loop.wait_until([&] { return wait_status.has_value(); });

  int status = shell_status(*wait_status);
  if (WIFSIGNALED(*wait_status)) {
    log("the supervising process was ended by {}", signal_name(WTERMSIG(*wait_status)));
    loop.end_descendants({inherited.begin(), inherited.end()});
    status = kFaultStatus;
  }
  directory.clean_up();
  if (received != 0) die_of(received);
  return status;
}

}  // namespace nicasim::testbed
