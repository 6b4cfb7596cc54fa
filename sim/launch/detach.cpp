#include "sim/launch/detach.h"

#include <sys/socket.h>
#include <sys/wait.h>

#include <stdexcept>

#include "sim/launch/event_loop.h"
#include "sim/launch/process.h"

namespace nicasim::testbed {
namespace {

void send_number(const UniqueFd& socket, int number) {
  ::send(socket.get(), &number, sizeof number, MSG_NOSIGNAL);
}

// Empty once the other end has closed.
std::optional<int> receive_number(const UniqueFd& socket) {
  int number = 0;
  if (::recv(socket.get(), &number, sizeof number, 0) <= 0) return {};
  return number;
}

// Takes signals from `caller`, and answers with the wait status of `body`.
int stand_in_for_parent(UniqueFd caller, const std::function<int()>& body) {
  EventLoop loop;
  const pid_t child = fork_child([&] {
    caller.reset();
    Signals::unblock_all();
    return body();
  });
  std::optional<int> wait_status;
  loop.on_exit(child, [&](int status) { wait_status = status; });
  loop.watch(caller.get(), [&] {
    const std::optional<int> signal = receive_number(caller);
    if (!signal) loop.unwatch(caller.get());
    if (!wait_status) ::kill(child, signal.value_or(SIGTERM));
  });
  loop.wait_until([&] { return wait_status.has_value(); });
  send_number(caller, wait_status.value());
  return 0;
}

}  // namespace

int run_detached(const std::function<int()>& body) {
  EventLoop loop;
  UniqueFd near_end;
  UniqueFd far_end;
  std::tie(near_end, far_end) = socket_pair();
  fork_child([&] {
    near_end.reset();
    fork_child([&] { return stand_in_for_parent(std::move(far_end), body); });
    return 0;
  });
  far_end.reset();

  bool ended = false;
  std::optional<int> wait_status;
  loop.on_signal([&](int signal) { send_number(near_end, signal); });
  loop.watch(near_end.get(), [&] {
    const std::optional<int> number = receive_number(near_end);
    if (number) wait_status = number;
    ended = !number;
  });
  loop.wait_until([&] { return ended; });
  if (!wait_status) throw std::runtime_error("the detached run ended without a status");
  if (WIFSIGNALED(*wait_status)) die_of(WTERMSIG(*wait_status));
  return WEXITSTATUS(*wait_status);
}

}  // namespace nicasim::testbed
