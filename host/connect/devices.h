// Chooses the port and GID that a connection uses.
#pragma once

#include <infiniband/verbs.h>

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "host/connect/address.h"
#include "host/connect/options.h"

namespace nicasim::connect {

// One entry of an active port's GID table.
struct Port {
  std::shared_ptr<ibv_context> context;
  ibv_port_attr attributes;
  ibv_gid_entry entry;

  std::uint8_t number() const { return entry.port_num; }
  std::string name() const;
};

// The entry for `local`, the address by which the peer was reached. If that has none, as on a
// management network, the first of its kind; failing that, the first that can be routed.
const Port& best_for(std::span<const Port> candidates, const SocketAddress& local);

// An entry of `port`'s own interface that can reach the GID `peer`, or nothing.
std::optional<Port> sibling_for(std::span<const Port> candidates, const Port& port,
                                const ibv_gid& peer);

// The devices that the options allow, kept open.
class Devices {
 public:
  explicit Devices(Options options);

  // The entries that the options allow now; never none. RoCE v1 has to be asked for by index.
  std::vector<Port> candidates() const;

 private:
  Options options_;
  std::vector<std::shared_ptr<ibv_context>> contexts_;
};

}  // namespace nicasim::connect
