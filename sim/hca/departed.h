// A program may exit as soon as it has its last message. If the ACK for that message is then lost,
// the sender would fail although everything arrived. So the most recently destroyed reliable queue
// pairs go on acknowledging what they had already carried out.
#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <unordered_map>

#include "sim/hca/port.h"

namespace nicasim::hca {

class DepartedQueuePairs {
 public:
  // `last_ack` covers everything that its source QP has received.
  void remember(OutgoingPacket last_ack);
  // Only for a repeated SEND or WRITE from the old peer.
  std::optional<OutgoingPacket> answer(const IncomingPacket& packet) const;

 private:
  std::unordered_map<std::uint32_t, OutgoingPacket> last_acks_;
  std::deque<std::uint32_t> oldest_first_;
};

}  // namespace nicasim::hca
