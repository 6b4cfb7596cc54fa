// Connections set up by swapping records over TCP.
#pragma once

#include "host/connect/factory.h"

namespace nicasim::connect {

std::unique_ptr<Listener> listen_with_tcp(const SocketAddress& address, const Options& options,
                                          const Devices& devices);

std::unique_ptr<QueuePair> connect_with_tcp(std::span<const SocketAddress> addresses,
                                            const Options& options, const Devices& devices,
                                            const Prepare& prepare, Deadline deadline);

}  // namespace nicasim::connect
