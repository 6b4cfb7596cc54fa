#include "sim/hca/departed.h"

namespace nicasim::hca {
namespace {

constexpr std::size_t kRemembered = 1024;

}  // namespace

void DepartedQueuePairs::remember(OutgoingPacket last_ack) {
  if (oldest_first_.size() == kRemembered) {
    last_acks_.erase(oldest_first_.front());
    oldest_first_.pop_front();
  }
  oldest_first_.push_back(last_ack.source_qp);
  last_acks_[oldest_first_.back()] = std::move(last_ack);
}

std::optional<OutgoingPacket> DepartedQueuePairs::answer(const IncomingPacket& packet) const {
  const wire::TransportHeaders& request = packet.headers;
  const auto found = last_acks_.find(request.destination_qp);
  if (found == last_acks_.end()) return {};
  OutgoingPacket ack = found->second;
  if (!request.ack_request || !request.opcode.carries_message() ||
      request.opcode.service != ack.headers.opcode.service ||
      packet.datagram.envelope.source != address_of(ack.destination.route.dgid) ||
      wire::psn_distance(ack.headers.psn, request.psn) > 0) {
    return {};
  }
  ack.witness = packet.witness;
  return ack;
}

}  // namespace nicasim::hca
