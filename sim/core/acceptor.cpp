#include "sim/core/acceptor.h"

#include <fcntl.h>
#include <sys/socket.h>

#include <utility>

namespace nicasim {
namespace {

// Nothing tells a process that a descriptor has come free.
constexpr Time kAcceptRetry = std::chrono::milliseconds(10);

}  // namespace

Acceptor::Acceptor(Scheduler& scheduler, UniqueFd listener,
                   std::function<void(UniqueFd)> on_connection,
                   std::function<void(std::string_view)> warn)
    : scheduler_(scheduler),
      listener_(std::move(listener)),
      on_connection_(std::move(on_connection)),
      warn_(std::move(warn)),
      retry_(scheduler.make_timeout([this] { listen(); })) {
  ::fcntl(listener_.get(), F_SETFL, O_NONBLOCK);
  listen();
}

void Acceptor::listen() {
  watch_ = scheduler_.watch(listener_.get(), [this] { accept(); });
}

void Acceptor::accept() {
  UniqueFd socket(::accept4(listener_.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
  if (socket) {
    has_warned_ = false;
    return on_connection_(std::move(socket));
  }
  if (errno != EMFILE && errno != ENFILE) return;
  if (!std::exchange(has_warned_, true)) {
    warn_("out of file descriptors; a program waits until one is free");
  }
  // The listener stays readable, so watching it would spin.
  watch_.reset();
  retry_->set(scheduler_.now() + kAcceptRetry);
}

}  // namespace nicasim
