#include "host/connect/factory.h"

#include <set>

#include "host/connect/cm_exchange.h"
#include "host/connect/errors.h"
#include "host/connect/tcp_exchange.h"

namespace nicasim::connect {
namespace {

Options validated(Options options) {
  if (options.type != IBV_QPT_RC && options.type != IBV_QPT_UC) {
    fail(EINVAL, "a connected QP is RC or UC");
  }
  if (options.type == IBV_QPT_UC &&
      (options.exchange == Exchange::kInfinity || options.exchange == Exchange::kRdmaCm)) {
    fail(EINVAL, "only perftest's exchange connects UC");
  }
  if (options.mtu && (options.mtu < IBV_MTU_256 || options.mtu > IBV_MTU_4096)) {
    fail(EINVAL, "the MTU is one of IBV_MTU_256 to IBV_MTU_4096");
  }
  if (options.retries > 7 || options.rnr_retries > 7) fail(EINVAL, "a retry count is at most 7");
  if (options.ack_timeout > 31) fail(EINVAL, "the ACK timeout is at most 31");
  return options;
}

}  // namespace

Factory::Factory(Options options) : options_(validated(std::move(options))), devices_(options_) {}

std::unique_ptr<Listener> Factory::listen(std::uint16_t port, const std::string& address) const {
  const auto listen_at = [this](const SocketAddress& local) {
    return options_.exchange == Exchange::kRdmaCm ? listen_with_cm(local, options_)
                                                  : listen_with_tcp(local, options_, devices_);
  };
  if (address.empty()) return on_every_address(port, listen_at);
  const Deadline deadline(options_.timeout);
  return first_to_succeed(
      locate(address, port, deadline), deadline,
      [&](const SocketAddress& local, Deadline /*share*/) { return listen_at(local); });
}

std::unique_ptr<QueuePair> Factory::connect(const std::string& peer, std::uint16_t port,
                                            const Prepare& prepare) const {
  const Deadline deadline(options_.timeout);
  const std::vector<SocketAddress> addresses = locate(peer, port, deadline);
  return options_.exchange == Exchange::kRdmaCm
             ? connect_with_cm(addresses, options_, prepare, deadline)
             : connect_with_tcp(addresses, options_, devices_, prepare, deadline);
}

std::unique_ptr<QueuePair> Factory::loopback(const Prepare& prepare) const {
  const Port port = best_for(devices_.candidates(), SocketAddress::wildcard(AF_INET, 0));
  auto qp = std::make_unique<QueuePair>(port, options_);
  qp->set_peer_data(prepare(*qp));
  qp->connect_to(qp->endpoint(), options_.mtu.value_or(port.attributes.active_mtu));
  return qp;
}

// A link-local GID names no interface, so it stands for that address on each RoCE interface.
std::vector<SocketAddress> Factory::locate(const std::string& name, std::uint16_t port,
                                           Deadline deadline) const {
  std::vector<SocketAddress> addresses;
  for (SocketAddress address : resolve(name, port, deadline)) {
    if (kind_of(address.gid()) != GidKind::kLinkLocal || address.scope() != 0) {
      addresses.push_back(address);
      continue;
    }
    std::set<std::uint32_t> interfaces;
    for (const Port& local : devices_.candidates()) interfaces.insert(local.entry.ndev_ifindex);
    for (const std::uint32_t interface : interfaces) {
      address.set_scope(interface);
      addresses.push_back(address);
    }
  }
  return addresses;
}

}  // namespace nicasim::connect
