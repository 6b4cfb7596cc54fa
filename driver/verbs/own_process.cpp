#include "driver/verbs/own_process.h"

#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <mutex>
#include <string>

#include "driver/abi/clock_page.h"
#include "driver/verbs/connection.h"

namespace nicasim::verbs {
namespace {

// The files in /proc of a process that is not dumpable belong to root. Only opening them is
// checked.
class BrieflyDumpable {
 public:
  BrieflyDumpable() {
    if (needed_) ::prctl(PR_SET_DUMPABLE, 1);
  }
  BrieflyDumpable(const BrieflyDumpable&) = delete;
  ~BrieflyDumpable() {
    if (needed_) ::prctl(PR_SET_DUMPABLE, 0);
  }

 private:
  static inline std::mutex mutex_;
  const std::lock_guard<std::mutex> lock_{mutex_};
  const bool needed_ = ::geteuid() != 0 && ::prctl(PR_GET_DUMPABLE) != 1;
};

// /proc/self is the main thread's, and shows no memory once that has exited. Until then it is the
// better one, since the text of a thread's `maps` cannot be read after the thread has gone.
UniqueFd open_own(const char* name, int flags) {
  const bool main_thread_lives = ::access("/proc/self/exe", F_OK) == 0;
  const std::string directory = main_thread_lives ? "/proc/self/" : "/proc/thread-self/";
  UniqueFd file(::open((directory + name).c_str(), flags | O_CLOEXEC));
  require(static_cast<bool>(file), errno);
  return file;
}

UniqueFd make_userfaultfd() {
  // An emulator that lacks the call complains each time.
  static std::atomic<bool> missing = false;
  if (missing) return {};
  UniqueFd fd(static_cast<int>(::syscall(SYS_userfaultfd, O_CLOEXEC | UFFD_USER_MODE_ONLY)));
  require(fd || errno != EMFILE, EMFILE);
  missing = !fd && errno == ENOSYS;
  return fd;
}

std::uint64_t own_image() {
  static const std::uint64_t first_use = abi::machine_clock();
  return first_use;
}

}  // namespace

OwnProcess::OwnProcess() : userfaultfd(make_userfaultfd()), image(own_image()) {
  const BrieflyDumpable meanwhile;
  memory = open_own("mem", O_RDWR);
  maps = open_own("maps", O_RDONLY);
}

}  // namespace nicasim::verbs
