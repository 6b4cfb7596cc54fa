#include "sim/launch/signals.h"

#include <sys/signalfd.h>

#include <cstring>

#include "sim/core/system_error.h"

namespace nicasim::testbed {

bool ignores_hangups() {
  struct sigaction hangup {};
  ::sigaction(SIGHUP, nullptr, &hangup);
  return hangup.sa_handler == SIG_IGN;
}

Signals::Signals() {
  sigset_t set;
  ::sigemptyset(&set);
  for (const int signal : {SIGCHLD, SIGINT, SIGTERM}) ::sigaddset(&set, signal);
  if (!ignores_hangups()) ::sigaddset(&set, SIGHUP);
  std::signal(SIGCHLD, SIG_DFL);  // ignoring it, as a parent may, discards exit statuses
  fd_ = checked_fd(::signalfd(-1, &set, SFD_NONBLOCK | SFD_CLOEXEC), "cannot receive signals");

  for (const int signal : {SIGPIPE, SIGTTOU, SIGXFSZ}) ::sigaddset(&set, signal);
  ::sigprocmask(SIG_BLOCK, &set, nullptr);
}

int Signals::take() {
  signalfd_siginfo info{};
  return ::read(fd_.get(), &info, sizeof info) > 0 ? static_cast<int>(info.ssi_signo) : 0;
}

void Signals::unblock_all() {
  sigset_t none;
  ::sigemptyset(&none);
  ::sigprocmask(SIG_SETMASK, &none, nullptr);
}

std::string signal_name(int signal) {
  const char* const name = ::sigabbrev_np(signal);
  return name != nullptr ? std::string("SIG") + name : "signal " + std::to_string(signal);
}

void die_of(int signal) {
  std::signal(signal, SIG_DFL);
  ::raise(signal);
  Signals::unblock_all();
  ::_exit(128 + signal);
}

}  // namespace nicasim::testbed
