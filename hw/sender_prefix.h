// What hw/ikernels/ports/sender_prefix.sv does, for a model.
#pragma once

#include "hw/model.h"

namespace nicasim::model {

inline constexpr std::size_t kPrefixBytes = 32;
// The longest payload that fits a ring message behind the prefix.
inline constexpr std::size_t kMaxPrefixedBytes = 1024 - kPrefixBytes;

// A ring message gets its source port and address, and then zeros. A datagram stays as it is.
inline void prefix_sender(Packet& packet) {
  if (packet.ring == 0) return;
  const std::uint64_t sender = std::uint64_t{packet.source.port} << 32 | packet.source.ip;
  packet.payload.insert(packet.payload.begin(), kPrefixBytes, 0);
  for (int i = 0; i < 6; ++i) packet.payload[i] = static_cast<std::uint8_t>(sender >> 8 * (5 - i));
}

}  // namespace nicasim::model
