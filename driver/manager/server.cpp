#include "driver/manager/server.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <chrono>
#include <csignal>
#include <memory>
#include <set>
#include <utility>  // before Asio 1.74, which forgets it

#include <boost/asio/io_context.hpp>
#include <boost/asio/local/stream_protocol.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/write.hpp>

#include "driver/base/unix_socket.h"
#include "driver/manager/no_lingering.h"
#include "driver/manager/vm_channels.h"

namespace nicasim::manager {
namespace {

namespace asio = boost::asio;
using Protocol = asio::local::stream_protocol;
using boost::system::error_code;
using namespace std::chrono_literals;

constexpr auto kAcceptRetryDelay = 100ms;

// Descriptors may be waiting in the socket.
void hang_up(Protocol::socket& socket) {
  error_code ignored;
  ForeignFd(UniqueFd(socket.release(ignored))).reset();
}

// Alive for as long as it waits for something. A client that does not read its replies is not read
// from, so each holds one request and one reply at most.
class Connection : public std::enable_shared_from_this<Connection> {
 public:
  Connection(Protocol::socket& socket, Manager& manager, VmChannels& vms, Client client,
             const Log& log)
      : session_(manager, vms, client, log), socket_(std::move(socket)) {}

  ~Connection() { hang_up(socket_); }

  void advance() {
    if (auto reply = session_.next_reply()) {
      reply_ = std::move(*reply);
      asio::async_write(socket_, asio::buffer(reply_), then(&Connection::advance));
    } else {
      // A peek, rather than a wait for readability: it also finds what came in earlier.
      socket_.async_receive(asio::buffer(input_, 1), MSG_PEEK, then(&Connection::receive));
    }
  }

 private:
  std::function<void(error_code, std::size_t)> then(void (Connection::*step)()) {
    return [self = shared_from_this(), step](error_code error, std::size_t) {
      if (error) return self->session_.close();
      std::invoke(step, *self);
    };
  }

  // Asio cannot receive descriptors.
  void receive() {
    std::vector<UniqueFd> descriptors;
    ssize_t size = 0;
    {
      const NoLingering no_lingering;  // the kernel closes those for which the manager has no room
      size = receive_with_fds(socket_.native_handle(), input_, descriptors, MSG_DONTWAIT);
    }
    if (size <= 0) return session_.close();
    ForeignFd first;  // the only one that counts
    for (; !descriptors.empty(); descriptors.pop_back()) {
      first = ForeignFd(std::move(descriptors.back()));
    }
    session_.receive(std::span(input_).first(size), std::move(first));
    advance();
  }

  Session session_;
  Protocol::socket socket_;
  std::array<std::byte, 1024> input_{};
  Bytes reply_;
};

class Acceptor {
 public:
  Acceptor(asio::io_context& io, UniqueFd listener, Manager& manager, VmChannels& vms,
           const Log& log)
      : acceptor_(io, Protocol(), listener.release()),
        retry_(io),
        manager_(manager),
        vms_(vms),
        log_(log) {}

  void accept() {
    acceptor_.async_accept([this](error_code error, Protocol::socket socket) {
      if (error) return retry_later(error);
      failing_ = false;
      admit(std::move(socket));
      accept();
    });
  }

 private:
  void admit(Protocol::socket socket) {
    ucred peer{};
    socklen_t size = sizeof peer;
    if (::getsockopt(socket.native_handle(), SOL_SOCKET, SO_PEERCRED, &peer, &size) < 0) return;
    try {
      std::make_shared<Connection>(socket, manager_, vms_, Client{peer.pid, peer.uid}, log_)
          ->advance();
    } catch (const card::Refusal& refusal) {
      if (turned_away_.insert(peer.uid).second) {
        log_(std::string("connections are closed unanswered: ") + refusal.what());
      }
      hang_up(socket);
    }
  }

  // Out of descriptors, most likely. The clients that are connected carry on meanwhile.
  void retry_later(error_code error) {
    if (!std::exchange(failing_, true)) log_("cannot accept clients for now: " + error.message());
    retry_.expires_after(kAcceptRetryDelay);
    retry_.async_wait([this](error_code) { accept(); });
  }

  Protocol::acceptor acceptor_;
  asio::steady_timer retry_;
  Manager& manager_;
  VmChannels& vms_;
  const Log& log_;
  bool failing_ = false;
  std::set<uid_t> turned_away_;  // each is logged once
};

// The card's replies wake this too, after they have been read.
void watch_for_hang_up(asio::posix::stream_descriptor& card) {
  card.async_wait(asio::posix::stream_descriptor::wait_read, [&card](error_code) {
    pollfd hang_up{.fd = card.native_handle(), .events = POLLRDHUP};
    if (::poll(&hang_up, 1, 0) > 0) throw card::CardLost("the card has gone");
    watch_for_hang_up(card);
  });
}

void repeat(asio::steady_timer& timer, const std::function<void()>& task) {
  timer.expires_after(1s);
  timer.async_wait([&](error_code) {
    task();
    repeat(timer, task);
  });
}

UniqueFd duplicate(int fd) {
  UniqueFd copy(::fcntl(fd, F_DUPFD_CLOEXEC, 0));
  if (!copy) throw std::system_error(errno, std::generic_category(), "dup");
  return copy;
}

}  // namespace

void serve(Manager& manager, const ServerConfig& config) {
  asio::io_context io(1);

  asio::signal_set signals(io, SIGTERM, SIGINT);
  signals.async_wait([&](error_code, int) { io.stop(); });

  asio::posix::stream_descriptor card(io);
  if (config.card) {
    card.assign(duplicate(*config.card).release());
    watch_for_hang_up(card);
  }

  asio::steady_timer timer(io);
  if (config.every_second) repeat(timer, config.every_second);

  const std::unique_ptr<VmChannels> vms = make_vm_channels(io, manager, config.log);
  Acceptor acceptor(io, duplicate(config.listener), manager, *vms, config.log);
  acceptor.accept();
  config.on_ready();
  io.run();
}

}  // namespace nicasim::manager
