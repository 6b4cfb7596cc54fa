#include "driver/manager/no_lingering.h"

#include <unistd.h>

#include <csignal>

namespace nicasim::manager {
namespace {

constexpr int kSignal = SIGURG;
constexpr timespec kPeriod{.tv_sec = 0, .tv_nsec = 1'000'000};

// A signal that is ignored or blocked interrupts nothing.
void catch_signal() {
  struct sigaction action {};
  action.sa_handler = [](int) {};
  action.sa_flags = SA_RESTART;
  ::sigaction(kSignal, &action, nullptr);

  sigset_t signals;
  ::sigemptyset(&signals);
  ::sigaddset(&signals, kSignal);
  ::pthread_sigmask(SIG_UNBLOCK, &signals, nullptr);
}

}  // namespace

NoLingering::NoLingering() noexcept {
  [[maybe_unused]] thread_local const bool caught = (catch_signal(), true);
  sigevent event{.sigev_signo = kSignal, .sigev_notify = SIGEV_THREAD_ID};
  event._sigev_un._tid = ::gettid();  // glibc 2.36 has no public name for it
  timer_t timer{};
  if (::timer_create(CLOCK_MONOTONIC, &event, &timer) < 0) return;
  timer_ = timer;
  const itimerspec repeating{kPeriod, kPeriod};
  ::timer_settime(timer, 0, &repeating, nullptr);
}

NoLingering::~NoLingering() {
  if (timer_) ::timer_delete(*timer_);
}

}  // namespace nicasim::manager
