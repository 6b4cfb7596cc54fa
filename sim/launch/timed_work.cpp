#include "sim/launch/timed_work.h"

#include <sys/mman.h>

#include "sim/core/system_error.h"
#include "sim/launch/event_loop.h"
#include "sim/launch/process.h"
#include "sim/launch/process_tree.h"
#include "sim/launch/text_file.h"

namespace nicasim::testbed {
namespace {

int answer_into(const UniqueFd& answer, const std::function<std::string()>& work) try {
  Signals::unblock_all();
  return write_all(answer.get(), work()) ? 0 : kFaultStatus;
} catch (const std::exception& error) {
  write_all(answer.get(), error.what());
  return status_of_error(error);
}

}  // namespace

std::string finish_in_time(const Timeout& timeout, const std::function<std::string()>& work) {
  if (!timeout.limit) return work();
  const UniqueFd answer =
      checked_fd(::memfd_create("nicasim", MFD_CLOEXEC), "cannot create a file in memory");
  const std::vector<pid_t> inherited = descendants_of(::getpid());
  EventLoop loop;
  std::optional<int> status;
  int received = 0;
  loop.on_signal([&](int signal) { received = signal; });
  loop.on_exit(fork_child([&] { return answer_into(answer, work); }),
               [&](int wait_status) { status = shell_status(wait_status); });

  const bool in_time = loop.wait_until([&] { return status || received != 0; }, timeout.deadline());
  if (!status) {
    adopt_orphans();
    loop.end_descendants({inherited.begin(), inherited.end()});
  }
  if (received != 0) die_of(received);
  Signals::unblock_all();
  if (!in_time) throw TimedOut(timeout);
  if (status == kMistakeStatus) throw std::invalid_argument(read_text(answer));
  if (status != 0) throw std::runtime_error(read_text(answer));
  return read_text(answer);
}

}  // namespace nicasim::testbed
