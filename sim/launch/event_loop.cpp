#include "sim/launch/event_loop.h"

#include <poll.h>
#include <sys/wait.h>

#include <algorithm>
#include <vector>

#include "sim/core/log.h"
#include "sim/launch/process.h"
#include "sim/launch/process_tree.h"

namespace nicasim::testbed {
namespace {

using namespace std::chrono_literals;

constexpr auto kGrace = 5s;

}  // namespace

EventLoop::EventLoop() {
  watch(signals_.fd(), [this] { handle_signals(); });
}

bool EventLoop::wait_until(const Condition& done, Clock::time_point deadline) {
  while (!done()) {
    const auto remaining = std::min<Clock::duration>(deadline - Clock::now(), 24h);
    if (remaining <= 0s) return false;

    std::vector<pollfd> waits;
    waits.reserve(watches_.size());
    for (const auto& [fd, callback] : watches_) waits.push_back({.fd = fd, .events = POLLIN});
    ::poll(waits.data(), waits.size(),
           std::chrono::ceil<std::chrono::milliseconds>(remaining).count());
    for (const pollfd& wait : waits) {
      const auto found = watches_.find(wait.fd);
      if (wait.revents == 0 || found == watches_.end()) continue;
      const std::function<void()> callback = found->second;
      callback();
    }
  }
  return true;
}

bool EventLoop::poll_until(const Condition& done, Clock::time_point deadline) {
  while (!done()) {
    if (Clock::now() >= deadline) return false;
    wait_until([] { return false; }, Clock::now() + kPollInterval);
  }
  return true;
}

void EventLoop::end_descendants(const std::set<pid_t>& spared) {
  const auto signal_all = [&](int signal) {
    const std::vector<pid_t> processes = descendants_of(::getpid(), spared);
    for (const pid_t pid : processes) ::kill(pid, signal);
    return processes.size();
  };
  if (signal_all(SIGTERM) == 0) return;
  signal_all(SIGCONT);

  const Clock::time_point start = Clock::now();
  poll_until([&] { return last_signal_ > start + kSignalEcho || signal_all(0) == 0; },
             start + kGrace);
  if (signal_all(SIGKILL) == 0) return;
  log("killed the processes that outlived SIGTERM");
  if (!poll_until([&] { return signal_all(SIGKILL) == 0; }, Clock::now() + kGrace)) {
    log("some processes could not be ended");
  }
}

void EventLoop::handle_signals() {
  while (const int signal = signals_.take()) {
    if (signal == SIGCHLD) continue;
    last_signal_ = Clock::now();
    if (on_signal_) on_signal_(signal);
  }
  int status = 0;
  for (pid_t child = 0; (child = ::waitpid(-1, &status, WNOHANG)) > 0;) {
    if (auto entry = exits_.extract(child)) entry.mapped()(status);
  }
}

}  // namespace nicasim::testbed
