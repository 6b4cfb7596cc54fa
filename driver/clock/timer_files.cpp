// Replaces the setting of a timerfd. The kernel's timer is parked, and is handed each expiry.

#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/timerfd.h>
#include <sys/uio.h>

#include <array>
#include <cstdio>
#include <map>

#include "driver/base/unique_fd.h"
#include "driver/clock/interpose.h"
#include "driver/clock/proc_file.h"
#include "driver/clock/process_time.h"
#include "driver/clock/timer.h"

namespace nicasim::clock {
namespace {

// TFD_IOC_SET_TICKS, whose header clashes with the C library's.
constexpr unsigned long kSetTicks = _IOW('T', 0, std::uint64_t);

class FileTimer final : public Timer {
 public:
  // The parked timer's interval is a tag. It tells this setting from a later one, made by any
  // process, and from another file that has got the descriptor's number.
  int park(int file) {
    static long settings = 0;
    file_ = file;
    tag_ = {kParkedSeconds + ::getpid(), ++settings % abi::kNanosecondsPerSecond};
    owed_ = 0;
    return set_kernel_timer(file, {kParkedSeconds, 0});
  }

  bool has_tag(const itimerspec& kernels) const {
    return kernels.it_interval.tv_sec == tag_.tv_sec && kernels.it_interval.tv_nsec == tag_.tv_nsec;
  }

 private:
  int set_kernel_timer(int file, timespec value) const {
    const itimerspec setting{tag_, value};
    return NICASIM_STOCK(timerfd_settime)(file, 0, &setting, nullptr);
  }

  bool is_in(int file) const {
    itimerspec kernels{};
    return NICASIM_STOCK(timerfd_gettime)(file, &kernels) == 0 && has_tag(kernels);
  }

  void expire(std::uint64_t periods) override {
    // A copy, since the program may close its descriptor at any moment.
    const UniqueFd copy(is_in(file_) ? ::fcntl(file_, F_DUPFD_CLOEXEC, 0) : -1);
    const int file = copy ? copy.get() : file_;
    if (!is_in(file)) return disarm();

    owed_ += periods;
    if (!take_back_unread(file)) return;
    if (::ioctl(file, kSetTicks, &owed_) == 0) {
      owed_ = 0;
    } else if (set_kernel_timer(file, {0, 1}) == 0) {
      --owed_;
    }
  }

  // The count can only be replaced. Before Linux 6.10 this fails, and the rest waits for the
  // reader.
  bool take_back_unread(int file) {
    pollfd state{.fd = file, .events = POLLIN};
    if (::poll(&state, 1, 0) == 0) return true;
    std::uint64_t unread = 0;
    const iovec part{&unread, sizeof unread};
    if (::preadv2(file, &part, 1, -1, RWF_NOWAIT) < 0) return errno == EAGAIN;
    owed_ += unread;
    return true;
  }

  int file_ = -1;
  timespec tag_{};
  std::uint64_t owed_ = 0;
};

// By descriptor. Never destroyed, since the timers' thread runs until the very end.
std::map<int, FileTimer>& file_timers() {
  static auto& timers = *new std::map<int, FileTimer>;
  return timers;
}

std::optional<long> clock_of_file(int file) {
  std::array<char, 48> path{};
  std::snprintf(path.data(), path.size(), "/proc/thread-self/fdinfo/%d", file);
  return read_proc_field(path.data(), "clockid:");
}

int read_file_timer(int file, itimerspec* setting) {
  if (NICASIM_STOCK(timerfd_gettime)(file, setting) != 0) return -1;
  if (setting->it_interval.tv_sec < kParkedSeconds) return 0;
  for (const auto& [number, timer] : file_timers()) {
    if (timer.has_tag(*setting)) *setting = timer.setting();
  }
  return 0;
}

}  // namespace

NICASIM_EXPORT int timerfd_settime(int file, int flags, const itimerspec* setting,
                                   itimerspec* before) noexcept {
  const auto stock = NICASIM_STOCK(timerfd_settime);
  const TimerLock lock;
  const auto clock = clock_of_file(file);
  if (!clock || (flags & ~(TFD_TIMER_ABSTIME | TFD_TIMER_CANCEL_ON_SET)) != 0) {
    return stock(file, flags, setting, before);
  }
  try {
    FileTimer& timer = file_timers()[file];
    const itimerspec wanted = *setting;
    if (before != nullptr) read_file_timer(file, before);
    return timer.arm(static_cast<clockid_t>(*clock), (flags & TFD_TIMER_ABSTIME) != 0, wanted)
               ? timer.park(file)
               : stock(file, flags, &wanted, nullptr);
  } catch (const std::bad_alloc&) {
    errno = ENOMEM;
    return -1;
  }
}

NICASIM_EXPORT int timerfd_gettime(int file, itimerspec* setting) noexcept {
  const TimerLock lock;
  return read_file_timer(file, setting);
}

}  // namespace nicasim::clock
