#include "sim/run/inline/card_gateway.h"

#include <sys/socket.h>

#include <algorithm>

#include "driver/abi/card_link.h"
#include "driver/base/unix_socket.h"
#include "sim/core/log.h"
#include "sim/core/system_error.h"

namespace nicasim::testbed {
namespace {

// Callers without the key may use up neither the descriptors nor the disk.
constexpr std::ptrdiff_t kMostUnauthenticated = 16;
constexpr std::uint64_t kMostRefusalsLogged = 100;

}  // namespace

CardGateway::CardGateway(Scheduler& scheduler, UniqueFd listener, const SharedKey& key,
                         std::filesystem::path card_socket)
    : scheduler_(scheduler),
      key_(key),
      card_socket_(std::move(card_socket)),
      acceptor_(scheduler, std::move(listener), std::bind_front(&CardGateway::accept, this)) {}

void CardGateway::accept(UniqueFd socket) {
  limit_unauthenticated();
  const CallerId id = next_id_++;
  Caller caller{peer_endpoint(socket.get()), SecureChannel::accept(std::move(socket), key_)};
  caller.channel_watch = scheduler_.watch(caller.channel.fd(), [this, id] { pass_requests(id); });
  callers_.emplace(id, std::move(caller));
}

void CardGateway::limit_unauthenticated() {
  const auto is_unauthenticated = [](const auto& entry) { return !entry.second.card; };
  if (std::ranges::count_if(callers_, is_unauthenticated) < kMostUnauthenticated) return;
  disconnect(std::ranges::find_if(callers_, is_unauthenticated)->first, "it has shown no key");
}

void CardGateway::admit(CallerId id) {
  Caller& caller = callers_.at(id);
  caller.card = connect_unix(card_socket_, SOCK_SEQPACKET | SOCK_NONBLOCK);
  if (!caller.card) throw_errno("cannot reach " + card_socket_.string());
  caller.card_watch = scheduler_.watch(caller.card.get(), [this, id] { pass_reply(id); });
  ++admitted_;
  log("a manager has connected from {}", caller.address);
}

void CardGateway::pass_requests(CallerId id) try {
  Caller& caller = callers_.at(id);
  for (abi::CardRequest request{};;) {
    const bool is_whole = caller.channel.receive(writable_bytes_of(request));
    if (!caller.card && caller.channel.authenticated()) admit(id);
    if (!is_whole) return;
    checked(send_with_fds(caller.card.get(), bytes_of(request)), "it does not wait for replies");
  }
} catch (const std::runtime_error& error) {
  disconnect(id, error.what());
}

void CardGateway::pass_reply(CallerId id) try {
  Caller& caller = callers_.at(id);
  abi::CardReply reply{};
  if (::recv(caller.card.get(), &reply, sizeof reply, 0) != sizeof reply) {
    throw std::runtime_error("the card hung up");
  }
  caller.channel.send(bytes_of(reply));
} catch (const std::runtime_error& error) {
  disconnect(id, error.what());
}

void CardGateway::disconnect(CallerId id, const std::string& reason) {
  const Caller& caller = callers_.at(id);
  if (caller.card) {
    log("the manager at {} has gone: {}", caller.address, reason);
  } else if (++refused_ <= kMostRefusalsLogged) {
    log("refused {}: {}", caller.address, reason);
  }
  callers_.erase(id);
}

}  // namespace nicasim::testbed
