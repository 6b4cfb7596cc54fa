// Connected queue pairs from a peer's name. See docs/connect.md.
#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "host/connect/devices.h"
#include "host/connect/options.h"
#include "host/connect/queue_pair.h"

namespace nicasim::connect {

inline UserData no_user_data(QueuePair& /*qp*/) {
  return {};
}

// It may outlive its factory.
class Listener {
 public:
  virtual ~Listener() = default;

  virtual std::uint16_t port() const = 0;

  // Waits `time_limit` for a client, who then has Options::timeout. If that client fails, the
  // listener can still take the next.
  virtual std::unique_ptr<QueuePair> accept(const Prepare& prepare, Timeout time_limit) = 0;
};

// Threads may share one.
class Factory {
 public:
  explicit Factory(Options options = {});

  // On every address, unless one is given. Port 0 takes a free port.
  std::unique_ptr<Listener> listen(std::uint16_t port, const std::string& address = "") const;

  // `peer` is a host name, an IPv4 or IPv6 address, or a GID.
  std::unique_ptr<QueuePair> connect(const std::string& peer, std::uint16_t port,
                                     const Prepare& prepare = no_user_data) const;

  // A queue pair that is its own peer.
  std::unique_ptr<QueuePair> loopback(const Prepare& prepare = no_user_data) const;

 private:
  std::vector<SocketAddress> locate(const std::string& name, std::uint16_t port,
                                    Deadline deadline) const;

  Options options_;
  Devices devices_;
};

}  // namespace nicasim::connect
