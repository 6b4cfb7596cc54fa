#include "host/regress/target.h"

#include <net/if.h>

#include <algorithm>
#include <iostream>

#include "host/regress/agent.h"

namespace nicasim::regress {
namespace {

Target* the_target = nullptr;

}  // namespace

Target::Target(connect::Options options, const std::string& peer_name, std::uint16_t peer_port)
    : options_(std::move(options)) {
  const std::vector<connect::Port> candidates = connect::Devices(options_).candidates();
  const connect::Deadline deadline(options_.timeout);
  connect::Stream stream =
      peer_name.empty()
          ? start_own_agent()
          : connect::Stream::dial(connect::resolve(peer_name, peer_port, deadline), deadline);
  port_ = connect::best_for(candidates, stream.local_address());
  connect::check_status(ibv_query_device_ex(port_.context.get(), nullptr, &device_),
                        "cannot query the device");
  peer_.emplace(std::move(stream), options_.timeout);
  peer_device_ = peer_->ask_for<command::Describe::Result>(command::Describe{});
  the_target = this;
}

Target::~Target() {
  the_target = nullptr;
  try {
    peer_->ask(command::Goodbye{});
  } catch (const std::exception& error) {
    std::cerr << "nica-regress: " << error.what() << '\n';
  }
}

Target& Target::current() {
  return *the_target;
}

std::string Target::interface() const {
  std::array<char, IF_NAMESIZE> name{};
  ::if_indextoname(port_.entry.ndev_ifindex, name.data());
  return name.data();
}

ibv_mtu Target::mtu() const {
  return static_cast<ibv_mtu>(
      std::clamp<std::uint32_t>(peer_device_.mtu, IBV_MTU_256, port_.attributes.active_mtu));
}

connect::Stream Target::start_own_agent() {
  const connect::Deadline deadline(options_.timeout);
  std::vector<connect::SocketAddress> loopback = connect::resolve("127.0.0.1", 0, deadline);
  connect::StreamListener listener(loopback.front());
  loopback.front().set_port(listener.port());
  connect::Stream ours = connect::Stream::dial(loopback, deadline);
  own_agent_ = std::async(std::launch::async, [this, theirs = listener.accept(deadline)]() mutable {
    Agent(std::move(theirs), options_).serve();
  });
  return ours;
}

}  // namespace nicasim::regress
