// How a frame asks a network to treat it: its priority, and its ECN field.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "sim/wire/bytes.h"

namespace nicasim::wire {

inline constexpr std::size_t kPriorities = 8;

// The low two bits of the IP traffic class (RFC 3168).
namespace ecn {
inline constexpr std::uint8_t kMask = 3;
inline constexpr std::uint8_t kCapable = 2;  // ECT(0)
inline constexpr std::uint8_t kCongested = 3;
}  // namespace ecn

// Without a VLAN tag, the top three bits of the DSCP.
constexpr std::uint8_t priority_of_class(std::uint8_t traffic_class) {
  return traffic_class >> 5;
}

// A tagged frame's PCP, or else what the traffic class of its IP packet says, or else 0.
std::uint8_t priority_of(Bytes frame);

// Sets "congestion experienced" in an ECN-capable IP packet and updates its checksum. The ICRC does
// not cover the field. Returns false if the frame is anything else, or was marked already.
bool mark_congested(std::span<std::uint8_t> frame);

}  // namespace nicasim::wire
