// Linux hands a packet socket frames that were never on a wire like that: checksums are left for
// hardware to finish, segments are merged, and the VLAN tag is kept aside.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "sim/wire/bytes.h"

namespace nicasim::wire {

struct Offloads {
  struct Checksum {
    std::size_t start;   // where the sum begins
    std::size_t offset;  // of its field from there, which holds the sum of the pseudo-header
  };

  std::optional<Checksum> checksum;
  std::size_t segment_bytes = 0;     // the payload of each TCP segment or UDP datagram, if merged
  std::optional<std::uint32_t> tag;  // its type, then its priority and VLAN
};

// The frames as a cable carries them. None if the offloads do not fit the frame.
std::vector<std::vector<std::uint8_t>> undo_offloads(Bytes frame, const Offloads& offloads);

}  // namespace nicasim::wire
