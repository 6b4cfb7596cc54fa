// No sleep, timeout or timer ends early by the clock that the program reads, and each still ends
// for its other causes. All of this holds on plain Linux too.

#include <fcntl.h>
#include <gtest/gtest.h>
#include <linux/futex.h>
#include <mqueue.h>
#include <poll.h>
#include <semaphore.h>
#include <sys/epoll.h>
#include <sys/sem.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/timerfd.h>
#include <sys/wait.h>
#include <threads.h>

#include <array>
#include <chrono>
#include <condition_variable>
#include <csignal>
#include <future>
#include <thread>

#include "driver/base/unique_fd.h"

namespace {

using namespace std::chrono_literals;
using nicasim::UniqueFd;
using std::chrono::nanoseconds;

constexpr int kMilliseconds = 2;
constexpr nanoseconds kWait = std::chrono::milliseconds(kMilliseconds);
constexpr timespec kTimespec{0, kWait.count()};
constexpr timeval kTimeval{0, kWait / 1us};
constexpr timespec kAnHour{3600, 0};

nanoseconds now(clockid_t clock = CLOCK_MONOTONIC) {
  timespec time{};
  ::clock_gettime(clock, &time);
  return std::chrono::seconds(time.tv_sec) + nanoseconds(time.tv_nsec);
}

// Converts to the pointer that the calls take.
struct Soon {
  explicit Soon(clockid_t clock = CLOCK_REALTIME, nanoseconds wait = kWait) {
    const nanoseconds end = now(clock) + wait;
    time = {end / 1s, (end % 1s).count()};
  }
  operator const timespec*() const { return &time; }

  timespec time{};
};

// The call's result, or its errno.
long outcome(long result) {
  return result == -1 ? errno : result;
}

#define EXPECT_WAITS(call, expected)                            \
  do {                                                          \
    const nanoseconds began = now();                            \
    EXPECT_EQ(call, expected);                                  \
    EXPECT_GE((now() - began).count(), kWait.count()) << #call; \
  } while (false)

sigset_t only(int signal) {
  sigset_t set;
  ::sigemptyset(&set);
  ::sigaddset(&set, signal);
  return set;
}

// Blocks the signal from now on, for sigwaitinfo.
sigset_t blocked(int signal) {
  const sigset_t set = only(signal);
  ::pthread_sigmask(SIG_BLOCK, &set, nullptr);
  return set;
}

std::uint64_t ticks_of(const UniqueFd& timer) {
  std::uint64_t ticks = 0;
  EXPECT_EQ(::read(timer.get(), &ticks, sizeof ticks), sizeof ticks);
  return ticks;
}

struct SocketPair {
  SocketPair() {
    std::array<int, 2> ends{};
    EXPECT_EQ(::socketpair(AF_UNIX, SOCK_DGRAM, 0, ends.data()), 0);
    ours.reset(ends[0]);
    theirs.reset(ends[1]);
  }

  UniqueFd ours;
  UniqueFd theirs;
};

TEST(Timeouts, Sleeps) {
  EXPECT_WAITS(::usleep(kWait / 1us), 0);
  EXPECT_WAITS(::nanosleep(&kTimespec, nullptr), 0);
  EXPECT_WAITS(::thrd_sleep(&kTimespec, nullptr), 0);
  for (const clockid_t clock : {CLOCK_MONOTONIC, CLOCK_REALTIME}) {
    EXPECT_WAITS(::clock_nanosleep(clock, 0, &kTimespec, nullptr), 0);
    EXPECT_WAITS(::clock_nanosleep(clock, TIMER_ABSTIME, Soon(clock), nullptr), 0);
  }
  const timespec wrong{0, -1};
  EXPECT_EQ(outcome(::nanosleep(&wrong, nullptr)), EINVAL);
}

TEST(Timeouts, Polls) {
  const UniqueFd poller(::epoll_create1(0));
  epoll_event event{};
  timeval left = kTimeval;
  EXPECT_WAITS(::poll(nullptr, 0, kMilliseconds), 0);
  EXPECT_WAITS(::ppoll(nullptr, 0, &kTimespec, nullptr), 0);
  EXPECT_WAITS(::select(0, nullptr, nullptr, nullptr, &left), 0);
  EXPECT_EQ(left.tv_usec, 0);
  EXPECT_WAITS(::pselect(0, nullptr, nullptr, nullptr, &kTimespec, nullptr), 0);
  EXPECT_WAITS(::epoll_wait(poller.get(), &event, 1, kMilliseconds), 0);
  EXPECT_WAITS(::epoll_pwait(poller.get(), &event, 1, kMilliseconds, nullptr), 0);
  EXPECT_WAITS(::epoll_pwait2(poller.get(), &event, 1, &kTimespec, nullptr), 0);
}

TEST(Timeouts, SelectStillWatchesItsFilesAfterAWhile) {
  const UniqueFd timer(::timerfd_create(CLOCK_BOOTTIME, 0));
  const itimerspec setting{.it_value = {0, 250'000'000}};
  ASSERT_EQ(::timerfd_settime(timer.get(), 0, &setting, nullptr), 0);
  fd_set readable{};
  FD_SET(timer.get(), &readable);
  timeval left{3600, 0};
  EXPECT_EQ(::select(1 << 20, &readable, nullptr, nullptr, &left), 1);
  EXPECT_TRUE(FD_ISSET(timer.get(), &readable));
}

TEST(Timeouts, Locks) {
  pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
  pthread_rwlock_t shared = PTHREAD_RWLOCK_INITIALIZER;
  mtx_t c11{};
  ::mtx_init(&c11, mtx_timed);
  ::pthread_mutex_lock(&mutex);
  ::pthread_rwlock_wrlock(&shared);
  ::mtx_lock(&c11);
  std::thread([&] {
    constexpr clockid_t kClock = CLOCK_MONOTONIC;
    EXPECT_WAITS(::pthread_mutex_timedlock(&mutex, Soon()), ETIMEDOUT);
    EXPECT_WAITS(::pthread_mutex_clocklock(&mutex, kClock, Soon(kClock)), ETIMEDOUT);
    EXPECT_WAITS(::pthread_rwlock_timedrdlock(&shared, Soon()), ETIMEDOUT);
    EXPECT_WAITS(::pthread_rwlock_timedwrlock(&shared, Soon()), ETIMEDOUT);
    EXPECT_WAITS(::pthread_rwlock_clockrdlock(&shared, kClock, Soon(kClock)), ETIMEDOUT);
    EXPECT_WAITS(::pthread_rwlock_clockwrlock(&shared, kClock, Soon(kClock)), ETIMEDOUT);
    EXPECT_WAITS(::mtx_timedlock(&c11, Soon()), thrd_timedout);
  }).join();
}

TEST(Timeouts, Conditions) {
  pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
  ::pthread_mutex_lock(&mutex);
  for (const clockid_t clock : {CLOCK_MONOTONIC, CLOCK_REALTIME}) {
    pthread_condattr_t attributes;
    ::pthread_condattr_init(&attributes);
    ::pthread_condattr_setclock(&attributes, clock);
    pthread_cond_t condition;
    ::pthread_cond_init(&condition, &attributes);
    EXPECT_WAITS(::pthread_cond_timedwait(&condition, &mutex, Soon(clock)), ETIMEDOUT);
    EXPECT_WAITS(::pthread_cond_clockwait(&condition, &mutex, clock, Soon(clock)), ETIMEDOUT);
  }
  mtx_t c11{};
  cnd_t condition{};
  ::mtx_init(&c11, mtx_plain);
  ::cnd_init(&condition);
  ::mtx_lock(&c11);
  EXPECT_WAITS(::cnd_timedwait(&condition, &c11, Soon()), thrd_timedout);
}

// The signaller holds the mutex for longer than the kernel is ever asked to wait.
TEST(Timeouts, ASignalOfAConditionIsNeverLost) {
  std::mutex mutex;
  std::condition_variable condition;
  bool done = false;
  std::unique_lock lock(mutex);
  const std::jthread signaller([&] {
    const std::lock_guard held(mutex);
    const timespec on_the_wall{0, 250'000'000};
    ::clock_nanosleep(CLOCK_BOOTTIME, 0, &on_the_wall, nullptr);
    done = true;
    condition.notify_one();
  });
  EXPECT_TRUE(condition.wait_for(lock, 1h, [&] { return done; }));
}

TEST(Timeouts, FutexesAndJoins) {
  std::promise<void> promise;
  const std::future<void> future = promise.get_future();
  EXPECT_WAITS(future.wait_for(kWait), std::future_status::timeout);
  EXPECT_WAITS(future.wait_until(std::chrono::system_clock::now() + kWait),
               std::future_status::timeout);
  std::uint32_t word = 0;
  for (const int operation : {FUTEX_WAIT, FUTEX_WAIT_PRIVATE}) {
    EXPECT_WAITS(outcome(::syscall(SYS_futex, &word, operation, 0, &kTimespec)), ETIMEDOUT);
    EXPECT_EQ(outcome(::syscall(SYS_futex, &word, operation, 1, &kAnHour)), EAGAIN);
  }

  std::jthread waiter([&] { EXPECT_EQ(future.wait_for(1h), std::future_status::ready); });
  const pthread_t thread = waiter.native_handle();
  EXPECT_WAITS(::pthread_timedjoin_np(thread, nullptr, Soon()), ETIMEDOUT);
  EXPECT_WAITS(::pthread_clockjoin_np(thread, nullptr, CLOCK_MONOTONIC, Soon(CLOCK_MONOTONIC)),
               ETIMEDOUT);
  promise.set_value();
}

TEST(Timeouts, SemaphoresAndSignals) {
  sem_t semaphore;
  ::sem_init(&semaphore, 0, 0);
  EXPECT_WAITS(outcome(::sem_timedwait(&semaphore, Soon())), ETIMEDOUT);
  EXPECT_WAITS(outcome(::sem_clockwait(&semaphore, CLOCK_MONOTONIC, Soon(CLOCK_MONOTONIC))),
               ETIMEDOUT);

  const int set = ::semget(IPC_PRIVATE, 1, 0600);
  sembuf take{.sem_op = -1};
  EXPECT_WAITS(outcome(::semtimedop(set, &take, 1, &kTimespec)), EAGAIN);
  take.sem_flg = IPC_NOWAIT;
  EXPECT_EQ(outcome(::semtimedop(set, &take, 1, &kAnHour)), EAGAIN);
  ::semctl(set, 0, IPC_RMID);

  const sigset_t signals = only(SIGUSR2);
  EXPECT_WAITS(outcome(::sigtimedwait(&signals, nullptr, &kTimespec)), EAGAIN);
}

TEST(Timeouts, MessageQueues) {
  const std::string name = "/timeout-checks-" + std::to_string(::getpid());
  mq_attr attributes{.mq_maxmsg = 1, .mq_msgsize = 1};
  const UniqueFd queue(::mq_open(name.c_str(), O_RDWR | O_CREAT | O_EXCL, 0600, &attributes));
  if (!queue && errno == ENOSYS) GTEST_SKIP() << "this kernel has no message queues";
  ::mq_unlink(name.c_str());
  char byte = 0;
  EXPECT_WAITS(outcome(::mq_timedreceive(queue.get(), &byte, 1, nullptr, Soon())), ETIMEDOUT);
  EXPECT_EQ(::mq_send(queue.get(), &byte, 1, 0), 0);
  EXPECT_WAITS(outcome(::mq_timedsend(queue.get(), &byte, 1, 0, Soon())), ETIMEDOUT);
}

TEST(Timeouts, Sockets) {
  const SocketPair pair;
  const int socket = pair.ours.get();
  for (const int option : {SO_RCVTIMEO, SO_SNDTIMEO}) {
    ::setsockopt(socket, SOL_SOCKET, option, &kTimeval, sizeof kTimeval);
  }
  char byte = 0;
  EXPECT_WAITS(outcome(::read(socket, &byte, 1)), EAGAIN);
  EXPECT_WAITS(outcome(::recv(socket, &byte, 1, 0)), EAGAIN);
  while (::send(socket, &byte, 1, MSG_DONTWAIT) == 1) continue;
  EXPECT_WAITS(outcome(::write(socket, &byte, 1)), EAGAIN);

  const timeval an_hour{3600, 0};
  ::setsockopt(socket, SOL_SOCKET, SO_RCVTIMEO, &an_hour, sizeof an_hour);
  EXPECT_EQ(outcome(::recv(socket, &byte, 1, MSG_DONTWAIT)), EAGAIN);
  ::fcntl(socket, F_SETFL, O_NONBLOCK);
  EXPECT_EQ(outcome(::read(socket, &byte, 1)), EAGAIN);
}

TEST(Timers, Files) {
  for (const clockid_t clock : {CLOCK_MONOTONIC, CLOCK_REALTIME}) {
    const UniqueFd timer(::timerfd_create(clock, 0));
    const auto expire = [&](int flags, const timespec& time) {
      const itimerspec setting{.it_value = time};
      ::timerfd_settime(timer.get(), flags, &setting, nullptr);
      return ticks_of(timer);
    };
    EXPECT_WAITS(expire(0, kTimespec), 1);
    EXPECT_WAITS(expire(TFD_TIMER_ABSTIME, Soon(clock).time), 1);
    EXPECT_EQ(expire(TFD_TIMER_ABSTIME, {0, 1}), 1);
  }
}

TEST(Timers, AFileCountsThePeriodsThatHavePassed) {
  const UniqueFd timer(::timerfd_create(CLOCK_MONOTONIC, 0));
  const itimerspec setting{kTimespec, kTimespec};
  const nanoseconds start = now();
  ::timerfd_settime(timer.get(), 0, &setting, nullptr);
  std::this_thread::sleep_for(3 * kWait);
  for (std::uint64_t ticks = 0; ticks < 6;) {
    ticks += ticks_of(timer);
    EXPECT_LE(ticks, (now() - start) / kWait);
  }

  const itimerspec off{};
  itimerspec before{};
  ::timerfd_settime(timer.get(), 0, &off, &before);
  EXPECT_EQ(before.it_interval.tv_nsec, kWait.count());
  EXPECT_EQ(before.it_value.tv_sec, 0);
  pollfd readable{.fd = timer.get(), .events = POLLIN};
  EXPECT_EQ(::poll(&readable, 1, 2 * kMilliseconds), 0);
}

TEST(Timers, AClosedFileDoesNotExpireInItsSuccessor) {
  const itimerspec setting{.it_value = kTimespec};
  ::timerfd_settime(UniqueFd(::timerfd_create(CLOCK_MONOTONIC, 0)).get(), 0, &setting, nullptr);
  const UniqueFd successor(::timerfd_create(CLOCK_MONOTONIC, 0));
  pollfd readable{.fd = successor.get(), .events = POLLIN};
  EXPECT_EQ(::poll(&readable, 1, 2 * kMilliseconds), 0);
}

TEST(Timers, AFileOnAClockThatIsNotSimulatedKeepsItsDeadline) {
  const UniqueFd timer(::timerfd_create(CLOCK_BOOTTIME, 0));
  const itimerspec setting{.it_value = Soon(CLOCK_BOOTTIME, 1h).time};
  ::timerfd_settime(timer.get(), TFD_TIMER_ABSTIME, &setting, nullptr);
  itimerspec left{};
  ::timerfd_gettime(timer.get(), &left);
  EXPECT_LT(left.it_value.tv_sec, 3600);
  EXPECT_GT(left.it_value.tv_sec, 3000);
}

TEST(Timers, Posix) {
  const sigset_t signals = blocked(SIGUSR1);
  sigevent event{.sigev_signo = SIGUSR1, .sigev_notify = SIGEV_SIGNAL};
  for (const clockid_t clock : {CLOCK_MONOTONIC, CLOCK_REALTIME}) {
    timer_t timer{};
    ASSERT_EQ(::timer_create(clock, &event, &timer), 0);
    const auto expire = [&](int flags, const timespec& time) {
      const itimerspec setting{.it_value = time};
      ::timer_settime(timer, flags, &setting, nullptr);
      return ::sigwaitinfo(&signals, nullptr);
    };
    EXPECT_WAITS(expire(0, kTimespec), SIGUSR1);
    EXPECT_WAITS(expire(TIMER_ABSTIME, Soon(clock).time), SIGUSR1);
    EXPECT_EQ(::timer_delete(timer), 0);
  }
}

TEST(Timers, AnAlarmInterruptsASleep) {
  std::signal(SIGALRM, [](int /*signal*/) {});
  const itimerval setting{kTimeval, kTimeval};
  timespec left{};
  const auto sleep = [&] {
    ::setitimer(ITIMER_REAL, &setting, nullptr);
    return outcome(::nanosleep(&kAnHour, &left));
  };
  EXPECT_WAITS(sleep(), EINTR);
  EXPECT_GT(left.tv_sec, 3000);
  ::alarm(3600);
  EXPECT_GT(::alarm(0), 3000);
  EXPECT_EQ(::alarm(0), 0);
}

TEST(Timers, AForkedChildHasAnAlarmOfItsOwn) {
  ::alarm(3600);
  const pid_t child = ::fork();
  if (child == 0) {
    std::signal(SIGALRM, SIG_DFL);
    if (::ualarm(kWait / 1us, 0) == 0) ::pause();
    ::_exit(1);
  }
  int status = 0;
  ::waitpid(child, &status, 0);
  EXPECT_EQ(WTERMSIG(status), SIGALRM);
  EXPECT_GT(::alarm(0), 3000);
}

TEST(Timeouts, ASleepingThreadCanBeCancelled) {
  pthread_t thread{};
  const auto sleep = [](void* /*unused*/) -> void* {
    ::nanosleep(&kAnHour, nullptr);
    return nullptr;
  };
  ASSERT_EQ(::pthread_create(&thread, nullptr, sleep, nullptr), 0);
  ::pthread_cancel(thread);
  void* result = nullptr;
  ::pthread_join(thread, &result);
  EXPECT_EQ(result, PTHREAD_CANCELED);
}

}  // namespace
