// What the connection manager tells a program to pass to ibv_modify_qp and ibv_create_ah.
#pragma once

#include <infiniband/verbs.h>

#include <cstdint>
#include <optional>

#include "driver/abi/cm_channel.h"
#include "sim/models/cm/connection.h"

namespace nicasim::cm {

inline constexpr std::uint8_t kPort = 1;
inline constexpr std::uint32_t kDatagramQkey = 0x01234567;

struct Route {
  Path path;
  std::uint8_t mtu = 0;
  std::uint8_t traffic_class = 0;
  std::uint8_t hop_limit = 64;
  std::uint8_t service_level = 0;
  std::uint32_t flow_label = 0;
  std::uint8_t ack_timeout = 0;
};

// One end of a connection, as far as it is set up.
struct QpSetup {
  ibv_qp_type type;
  const Route& route;
  std::uint32_t first_psn;       // that this end expects
  const Connection* connection;  // null before there is one
};

ib_uverbs_ah_attr address_vector(const Route& route);

// For INIT, RTR or RTS. Throws Refusal for another state, or before the peer is known.
ib_uverbs_qp_attr connected_qp_attributes(const QpSetup& setup, std::uint32_t state);
ib_uverbs_qp_attr datagram_qp_attributes(std::uint32_t state);

}  // namespace nicasim::cm
