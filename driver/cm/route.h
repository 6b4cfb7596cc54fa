#pragma once

#include "driver/abi/cm_channel.h"

namespace nicasim::cm {

// Asks the simulated host's kernel, if it has one, about an IP address. Nothing is sent.
abi::CmRoute route_to(const sockaddr* destination, socklen_t size);

}  // namespace nicasim::cm
