// What a program may expect of its clocks under `--clock sim`.

#include <gtest/gtest.h>
#include <infiniband/verbs.h>
#include <spawn.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <array>
#include <chrono>
#include <csignal>
#include <memory>
#include <mutex>
#include <thread>

namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

Clock::duration machine_time() {
  timespec now{};
  ::syscall(SYS_clock_gettime, CLOCK_MONOTONIC, &now);
  return std::chrono::seconds(now.tv_sec) + std::chrono::nanoseconds(now.tv_nsec);
}

std::uint64_t cycles() {
#if defined(__x86_64__)
  return __builtin_ia32_rdtsc();
#else
  return Clock::now().time_since_epoch().count();
#endif
}

// Opening the device is what sets the trap on the cycle counter.
class SimulatedClock : public testing::Test {
 protected:
  void SetUp() override {
    const std::unique_ptr<ibv_device*, decltype(&ibv_free_device_list)> devices(
        ibv_get_device_list(nullptr), ibv_free_device_list);
    device_.reset(ibv_open_device(*devices));
    ASSERT_NE(device_, nullptr);
  }

  std::unique_ptr<ibv_context, decltype(&ibv_close_device)> device_{nullptr, ibv_close_device};
};

template <typename Action>
int status_of_child(Action action) {
  const pid_t child = ::fork();
  if (child == 0) {
    action();
    ::_exit(1);
  }
  int status = -1;
  ::waitpid(child, &status, 0);
  return status;
}

TEST_F(SimulatedClock, PassesForAProgramThatSpinsOnIt) {
  const std::uint64_t first = cycles();
  for (const auto end = Clock::now() + 5ms; Clock::now() < end;) {
  }
  EXPECT_GT(cycles(), first);
}

TEST_F(SimulatedClock, DeadlinesAreNotOverAlreadyThoughTheClockLags) {
  ASSERT_GT(machine_time() - Clock::now().time_since_epoch(), 20ms) << "run some traffic first";
  const auto start = machine_time();
  std::mutex mutex;
  std::unique_lock lock(mutex);
  const auto deadline = std::chrono::system_clock::now() + 20ms;
  const timespec at{deadline.time_since_epoch() / 1s, deadline.time_since_epoch() % 1s / 1ns};
  pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
  EXPECT_EQ(pthread_cond_timedwait(&condition, mutex.native_handle(), &at), ETIMEDOUT);
  EXPECT_GE(machine_time() - start, 20ms);
}

TEST_F(SimulatedClock, OtherProgramsStillStart) {
  std::string name = "true";
  const std::array<char*, 2> words{name.data(), nullptr};
  EXPECT_EQ(std::system("true"), 0);
  EXPECT_EQ(::pclose(::popen("true", "r")), 0);
  EXPECT_EQ(status_of_child([&] { ::execvp("true", words.data()); }), 0);
  EXPECT_EQ(status_of_child([&] { ::execv("/bin/true", words.data()); }), 0);
  EXPECT_EQ(status_of_child([] { ::execlp("test", "test", "a", "=", "a", nullptr); }), 0);
  EXPECT_EQ(status_of_child([] {
              const std::array<const char*, 2> environment{"A=b", nullptr};
              ::execle("/bin/sh", "sh", "-c", "test $A = b", nullptr, environment.data());
            }),
            0);

  pid_t child = 0;
  int status = -1;
  ASSERT_EQ(::posix_spawnp(&child, "true", nullptr, nullptr, words.data(), environ), 0);
  ::waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

TEST_F(SimulatedClock, AThreadThatBlocksEverySignalReadsTheCounter) {
  const std::uint64_t before = cycles();
  std::uint64_t seen = 0;
  std::thread([&] {
    sigset_t all;
    ::sigfillset(&all);
    ::pthread_sigmask(SIG_SETMASK, &all, nullptr);
    seen = cycles();
  }).join();
  EXPECT_GE(seen, before);
  EXPECT_LE(seen, cycles());
}

void touch_nothing() {
  int* volatile nowhere = nullptr;
  *nowhere = 1;
}

TEST_F(SimulatedClock, TheProgramsOwnHandlerGetsRealFaultsOnly) {
  const int status = status_of_child([] {
    static volatile std::sig_atomic_t expected = 0;
    std::signal(SIGSEGV, [](int /*signal*/) { ::_exit(expected != 0 ? 7 : 8); });
    cycles();
    expected = 1;
    touch_nothing();
  });
  EXPECT_EQ(WEXITSTATUS(status), 7);
}

TEST_F(SimulatedClock, ARealFaultStillKills) {
  EXPECT_EQ(WTERMSIG(status_of_child(touch_nothing)), SIGSEGV);
  EXPECT_EQ(WTERMSIG(status_of_child([] { std::raise(SIGSEGV); })), SIGSEGV);
}

}  // namespace
