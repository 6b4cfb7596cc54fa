// Replaces poll, select and epoll_wait, and the sleeps, which are polls of nothing.

#include <alloca.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <threads.h>

#include <array>
#include <cstring>

#include "driver/clock/deadline.h"
#include "driver/clock/interpose.h"
#include "driver/clock/proc_file.h"
#include "driver/clock/signal_mask.h"

namespace nicasim::clock {
namespace {

std::optional<Deadline> after_milliseconds(int timeout) {
  const timespec duration = to_timespec(std::int64_t{timeout} * 1'000'000);
  return Deadline::after(&duration);
}

// Signals get in only during a slice, so that one between two slices still ends the wait.
template <typename Poll>
int poll_in_slices(const Deadline& deadline, const sigset_t* mask, Poll poll) {
  const sigset_t before = block_signals();
  const int result = deadline.wait_in_slices(
      [&](std::int64_t slice) {
        return poll(to_timespec(slice), mask != nullptr ? mask : &before);
      },
      returns(0), kLongestSlice);
  const int error = errno;
  restore_signals(before);
  errno = error;
  return result;
}

int poll_until(const Deadline& deadline, pollfd* files, nfds_t count, const sigset_t* mask) {
  return poll_in_slices(deadline, mask, [&](const timespec& slice, const sigset_t* open) {
    return NICASIM_STOCK(ppoll)(files, count, &slice, open);
  });
}

int epoll_until(const Deadline& deadline, int poller, epoll_event* events, int count,
                const sigset_t* mask) {
  return poll_in_slices(deadline, mask, [&](const timespec& slice, const sigset_t* open) {
    const int milliseconds = static_cast<int>((slice.tv_nsec + 999'999) / 1'000'000);
    static_assert(kLongestSlice < abi::kNanosecondsPerSecond);
    return NICASIM_STOCK(epoll_pwait)(poller, events, count, milliseconds, open);
  });
}

// Programs pass their limit on descriptors beside sets of the usual size, which works because the
// kernel reads no further than the process's table.
std::size_t bytes_in_set(long count) {
  if (count > FD_SETSIZE) {
    count = std::min(count, read_proc_field("/proc/self/status", "\nFDSize:").value_or(count));
  }
  return (std::max(count, 0L) + NFDBITS - 1) / NFDBITS * sizeof(fd_mask);
}

// A slice that times out empties the sets, so each starts from a copy.
int select_until(const Deadline& deadline, int count, std::array<fd_set*, 3> sets,
                 const sigset_t* mask) {
  const std::size_t size = bytes_in_set(count);
  char* const copies = static_cast<char*>(alloca(sets.size() * size + 1));
  for (std::size_t index = 0; index < sets.size(); ++index) {
    if (sets[index] != nullptr) std::memcpy(copies + index * size, sets[index], size);
  }
  return poll_in_slices(deadline, mask, [&](const timespec& slice, const sigset_t* open) {
    for (std::size_t index = 0; index < sets.size(); ++index) {
      if (sets[index] != nullptr) std::memcpy(sets[index], copies + index * size, size);
    }
    return NICASIM_STOCK(pselect)(count, sets[0], sets[1], sets[2], &slice, open);
  });
}

}  // namespace

NICASIM_EXPORT int poll(pollfd* files, nfds_t count, int timeout) {
  const auto deadline = after_milliseconds(timeout);
  return deadline ? poll_until(*deadline, files, count, nullptr)
                  : NICASIM_STOCK(poll)(files, count, timeout);
}

NICASIM_EXPORT int ppoll(pollfd* files, nfds_t count, const timespec* timeout,
                         const sigset_t* mask) {
  const auto deadline = Deadline::after(timeout);
  return deadline ? poll_until(*deadline, files, count, mask)
                  : NICASIM_STOCK(ppoll)(files, count, timeout, mask);
}

// What fortified programs call. An overflow is left for the C library to report.
NICASIM_EXPORT int __poll_chk(pollfd* files, nfds_t count, int timeout, size_t room) {
  return count <= room / sizeof *files ? poll(files, count, timeout)
                                       : NICASIM_STOCK(__poll_chk)(files, count, timeout, room);
}

NICASIM_EXPORT int __ppoll_chk(pollfd* files, nfds_t count, const timespec* timeout,
                               const sigset_t* mask, size_t room) {
  return count <= room / sizeof *files
             ? ppoll(files, count, timeout, mask)
             : NICASIM_STOCK(__ppoll_chk)(files, count, timeout, mask, room);
}

NICASIM_EXPORT int epoll_wait(int poller, epoll_event* events, int count, int timeout) {
  const auto deadline = after_milliseconds(timeout);
  return deadline ? epoll_until(*deadline, poller, events, count, nullptr)
                  : NICASIM_STOCK(epoll_wait)(poller, events, count, timeout);
}

NICASIM_EXPORT int epoll_pwait(int poller, epoll_event* events, int count, int timeout,
                               const sigset_t* mask) {
  const auto deadline = after_milliseconds(timeout);
  return deadline ? epoll_until(*deadline, poller, events, count, mask)
                  : NICASIM_STOCK(epoll_pwait)(poller, events, count, timeout, mask);
}

NICASIM_EXPORT int epoll_pwait2(int poller, epoll_event* events, int count, const timespec* timeout,
                                const sigset_t* mask) {
  const auto stock = NICASIM_STOCK(epoll_pwait2);
  const auto deadline = Deadline::after(timeout);
  if (!deadline) return stock(poller, events, count, timeout, mask);
  return poll_in_slices(*deadline, mask, [&](const timespec& slice, const sigset_t* open) {
    return stock(poller, events, count, &slice, open);
  });
}

NICASIM_EXPORT int select(int count, fd_set* readable, fd_set* writable, fd_set* urgent,
                          timeval* timeout) {
  std::optional<Deadline> deadline;
  if (timeout != nullptr && is_finite({timeout->tv_sec, 0}) && is_finite({timeout->tv_usec, 0})) {
    // Its microseconds may exceed a second.
    const timespec duration = to_timespec(abi::to_nanoseconds(to_timespec(*timeout)));
    deadline = Deadline::after(&duration);
  }
  if (!deadline) return NICASIM_STOCK(select)(count, readable, writable, urgent, timeout);
  const int result = select_until(*deadline, count, {readable, writable, urgent}, nullptr);
  *timeout = to_timeval(deadline->left());
  return result;
}

NICASIM_EXPORT int pselect(int count, fd_set* readable, fd_set* writable, fd_set* urgent,
                           const timespec* timeout, const sigset_t* mask) {
  const auto deadline = Deadline::after(timeout);
  return deadline ? select_until(*deadline, count, {readable, writable, urgent}, mask)
                  : NICASIM_STOCK(pselect)(count, readable, writable, urgent, timeout, mask);
}

NICASIM_EXPORT int clock_nanosleep(clockid_t clock, int flags, const timespec* time,
                                   timespec* left) {
  const bool absolute = (flags & TIMER_ABSTIME) != 0;
  const auto deadline = absolute ? Deadline::at(clock, time) : Deadline::after(time, clock);
  if (!deadline) return NICASIM_STOCK(clock_nanosleep)(clock, flags, time, left);
  const int saved = errno;
  const int error = poll_until(*deadline, nullptr, 0, nullptr) == 0 ? 0 : errno;
  if (error == EINTR && !absolute && left != nullptr) *left = to_timespec(deadline->left());
  errno = saved;
  return error;
}

NICASIM_EXPORT int nanosleep(const timespec* duration, timespec* left) {
  const int error = clock_nanosleep(CLOCK_MONOTONIC, 0, duration, left);
  if (error == 0) return 0;
  errno = error;
  return -1;
}

NICASIM_EXPORT int thrd_sleep(const timespec* duration, timespec* left) {
  const int error = clock_nanosleep(CLOCK_MONOTONIC, 0, duration, left);
  if (error == 0) return 0;
  return error == EINTR ? -1 : -2;
}

NICASIM_EXPORT int usleep(useconds_t microseconds) {
  const timespec duration = to_timespec(std::int64_t{microseconds} * 1000);
  return nanosleep(&duration, nullptr);
}

NICASIM_EXPORT unsigned sleep(unsigned seconds) {
  timespec left{seconds, 0};
  return nanosleep(&left, &left) == 0 ? 0 : static_cast<unsigned>(left.tv_sec);
}

}  // namespace nicasim::clock
