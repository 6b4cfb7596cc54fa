#include "sim/models/hca/congestion_control.h"

#include <bit>

#include "sim/models/hca/queue_pair.h"

namespace nicasim::hca {
namespace {

// Preamble, Ethernet, IPv4, UDP, BTH, ICRC, FCS and gap.
constexpr std::size_t kBytesAroundPayload = 8 + 14 + 20 + 8 + 12 + 4 + 4 + 12;

// While their priority is paused, CNPs must not pile up for ever.
constexpr std::uint64_t kMostCnpsWaiting = 1024;

// Nothing else tells a peer what has arrived, so these are never held back.
bool is_bare_acknowledgement(const wire::TransportHeaders& headers) {
  return headers.opcode.operation == wire::Operation::kAcknowledge;
}

}  // namespace

void CongestionControl::receive_marked(const IncomingPacket& packet) {
  ++device_.diagnostics.traffic.marked_received;
  const DcqcnConfig& config = device_.config.dcqcn;
  const wire::Envelope& envelope = packet.datagram.envelope;
  const Time now = device_.scheduler.now();
  if (!config.enabled || now < next_notice_ || is_bare_acknowledgement(packet.headers)) return;
  if (device_.own_packets_waiting() >= kMostCnpsWaiting) return;
  const auto own_gid = device_.port.destination_gid(envelope);
  if (!own_gid) return;  // multicast

  next_notice_ = now + config.cnp_interval;
  ++device_.diagnostics.traffic.cnps_sent;
  const ibv_global_route route{.dgid = std::bit_cast<ibv_gid>(envelope.source),
                               .sgid_index = *own_gid,
                               .traffic_class = class_of_priority(config.cnp_priority)};
  const std::uint32_t sender =
      qp_.type() == IBV_QPT_UD ? packet.headers.source_qp : qp_.attributes().dest_qp_num;
  device_.send_own({.destination = {route, config.cnp_priority, 1, envelope.source_mac.bytes},
                    .source_qp = qp_.number(),
                    .headers = {.opcode = wire::kCongestionNotice, .destination_qp = sender},
                    .payload = std::vector<std::uint8_t>(wire::kCongestionNoticeBytes)});
}

void CongestionControl::receive_notice() {
  const DcqcnConfig& config = device_.config.dcqcn;
  if (!config.enabled) return qp_.drop(Drop::kCongestionNotice);
  ++device_.diagnostics.traffic.cnps_received;
  const Time now = device_.scheduler.now();
  if (limit_ && !limit_->rate.has_recovered(now)) return limit_->rate.notice(now);

  // The old limit's alarm may be all that would wake the queue pair.
  if (limit_) device_.activate(qp_);
  limit_ = std::make_unique<Limit>(
      Limit{RateLimiter(config, kPortGbps * 1000, now),
            device_.scheduler.make_alarm([this] { device_.activate(qp_); })});
}

bool CongestionControl::must_wait() {
  const Time now = device_.scheduler.now();
  if (!limit_->rate.has_recovered(now)) return limit_->rate.next_chance(now) > now;
  limit_.reset();
  return false;
}

void CongestionControl::activate_later() {
  limit_->alarm->set(limit_->rate.next_chance(device_.scheduler.now()));
}

void CongestionControl::charge_limit(const OutgoingPacket& packet) {
  if (is_bare_acknowledgement(packet.headers)) return;
  limit_->rate.charge(device_.scheduler.now(), kBytesAroundPayload + packet.payload.size());
}

}  // namespace nicasim::hca
