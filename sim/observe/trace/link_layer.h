#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "sim/observe/trace/formats.h"

namespace nicasim::trace {

// The packet as an Ethernet frame, or nothing if Ethernet cannot carry it. MAC addresses that the
// capture left out become 02:00:00:00:00:01 (destination) and 02:00:00:00:00:02 (source).
std::optional<std::vector<std::uint8_t>> to_ethernet(LinkType type,
                                                     std::span<const std::uint8_t> packet);

std::string describe(LinkType type);

}  // namespace nicasim::trace
