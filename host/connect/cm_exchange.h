// Connections set up by rdma_cm, with the user data as its private data.
#pragma once

#include "host/connect/factory.h"

namespace nicasim::connect {

inline constexpr std::size_t kCmMaxClientData = 56;
inline constexpr std::size_t kCmMaxServerData = 196;

std::unique_ptr<Listener> listen_with_cm(const SocketAddress& address, const Options& options);

std::unique_ptr<QueuePair> connect_with_cm(std::span<const SocketAddress> addresses,
                                           const Options& options, const Prepare& prepare,
                                           Deadline deadline);

}  // namespace nicasim::connect
