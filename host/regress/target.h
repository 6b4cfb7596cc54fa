#pragma once

#include <future>
#include <optional>
#include <string>

#include "host/connect/devices.h"
#include "host/regress/peer.h"

namespace nicasim::regress {

// The device under test, and the agent that plays the other end. The cases find it with current().
class Target {
 public:
  // Without a `peer_name`, the agent is a thread on the same device.
  Target(connect::Options options, const std::string& peer_name, std::uint16_t peer_port);
  Target(const Target&) = delete;
  Target& operator=(const Target&) = delete;
  ~Target();

  static Target& current();

  const connect::Options& options() const { return options_; }
  const connect::Port& port() const { return port_; }
  const ibv_device_attr_ex& device() const { return device_; }
  std::string interface() const;  // of the GID; empty if it has none

  Peer& peer() { return *peer_; }
  bool has_remote_peer() const { return !own_agent_.valid(); }
  const command::Describe::Result& peer_device() const { return peer_device_; }

  // The path MTU that both ends carry.
  ibv_mtu mtu() const;

 private:
  connect::Stream start_own_agent();

  connect::Options options_;
  std::future<void> own_agent_;  // ends when peer_ hangs up, so it is destroyed after it
  connect::Port port_;
  ibv_device_attr_ex device_{};
  std::optional<Peer> peer_;
  command::Describe::Result peer_device_{};
};

}  // namespace nicasim::regress
