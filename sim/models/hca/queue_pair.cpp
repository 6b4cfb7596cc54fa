#include "sim/models/hca/queue_pair.h"

#include <algorithm>

#include "sim/models/hca/qp_transitions.h"

namespace nicasim::hca {

QueuePair::QueuePair(Device& device, QpResources parts, std::optional<std::uint32_t> number)
    : resources(std::move(parts)), device_(device), entry_(device.queue_pairs, *this, number) {
  reset();
}

QueuePair::~QueuePair() {
  device_.deactivate(*this);
  while (!groups.empty()) device_.set_membership(wire::IpAddress(*groups.begin()), *this, false);
  if (type() != IBV_QPT_XRC_RECV) device_.recall_completions(*this);
}

wire::Service QueuePair::service() const {
  if (type() == IBV_QPT_RC) return wire::Service::kRc;
  if (type() == IBV_QPT_UC) return wire::Service::kUc;
  return type() == IBV_QPT_UD ? wire::Service::kUd : wire::Service::kXrc;
}

std::uint32_t QueuePair::mtu() const {
  return mtu_bytes(type() == IBV_QPT_UD ? device_.port.active_mtu() : attributes_.path_mtu);
}

std::uint32_t QueuePair::packets_for(std::uint64_t length) const {
  return std::max<std::uint64_t>(1, (length + mtu() - 1) / mtu());
}

void QueuePair::reset() {
  attributes_ = {.path_mtu = IBV_MTU_256};
  established_ = false;
  requester_.emplace(device_, *this);
  responder_.emplace(device_, *this);
  congestion_.emplace(device_, *this);
  resources.send_queue.discard_all();
  resources.receive_queue.discard_all();
  resources.send_queue.want_doorbell();
}

void QueuePair::modify(const ibv_qp_attr& attributes, std::uint32_t mask) {
  mask = relevant_attributes(type(), mask);
  // As in Linux, the address is resolved before anything else is checked.
  abi::AddressVector peer = peer_;
  if ((mask & IBV_QP_AV) != 0 && type() != IBV_QPT_UD) {
    peer = device_.port.resolve(attributes.ah_attr);
    if (resources.owner) device_.port.require_next_hop(peer);
  }
  check_modification(type(), state(), attributes, mask, device_.port);
  peer_ = peer;
  if ((mask & IBV_QP_STATE) != 0) {
    if (attributes.qp_state == IBV_QPS_RESET) {
      if (type() != IBV_QPT_XRC_RECV) device_.recall_completions(*this);
      return reset();
    }
    if (attributes.qp_state == IBV_QPS_ERR) return enter_error();
    if (attributes.qp_state != IBV_QPS_SQD) attributes_.en_sqd_async_notify = 0;
    // What was posted while the send queue was in error is still to be flushed.
    if (state() == IBV_QPS_SQE) requester_->flush();
  }
  const ibv_qp_state before = state();
  abi::copy_qp_attributes(attributes, mask, attributes_);
  if ((mask & IBV_QP_RQ_PSN) != 0) responder_->start(attributes.rq_psn);
  if ((mask & IBV_QP_SQ_PSN) != 0) requester_->start(attributes.sq_psn);
  if (state() == IBV_QPS_SQD && before != IBV_QPS_SQD) requester_->drain();
  if (state() == IBV_QPS_RTS) fetch_requests();
}

ibv_qp_attr QueuePair::query() const {
  ibv_qp_attr result = attributes_;
  result.cur_qp_state = state();
  result.sq_psn = requester_->next_psn();
  result.rq_psn = responder_->expected_psn();
  result.sq_draining = state() == IBV_QPS_SQD && requester_->is_busy();
  if (type() == IBV_QPT_UD) result.path_mtu = device_.port.active_mtu();
  return result;
}

std::string QueuePair::describe() const {
  std::string text =
      fmt::format("{} qp {} ({}{}) is in {}", device_.config.host, number(), abi::type_name(type()),
                  resources.owner ? fmt::format(", process {}", *resources.owner) : "",
                  abi::state_name(state()));
  if (state() < IBV_QPS_RTR || state() == IBV_QPS_ERR) return text;
  if (type() != IBV_QPT_UD) {
    text += fmt::format(", connected to qp {} at {}", attributes_.dest_qp_num,
                        address_of(peer_.route.dgid).to_string());
  }
  return fmt::format("{}: {}; {}", text, requester_->describe(), responder_->describe());
}

Conversation QueuePair::conversation() const {
  const GidEntry* own = device_.port.status().gids.at(peer_.route.sgid_index);
  return {own != nullptr ? own->address.bytes : RawIpAddress{}, number(),
          address_of(peer_.route.dgid).bytes, attributes_.dest_qp_num};
}

void QueuePair::fetch_requests() {
  // Asking first means that a request is either seen now or rings again.
  resources.send_queue.want_doorbell();
  if (state() == IBV_QPS_ERR) {
    resources.receive_queue.want_doorbell();
    requester_->flush();
    responder_->flush();
  } else if (state() == IBV_QPS_SQE) {
    requester_->flush();
  } else if (state() >= IBV_QPS_RTS && check_intact(resources.send_queue)) {
    requester_->fetch();
  }
}

std::optional<Drop> QueuePair::screen(const IncomingPacket& packet) const {
  const wire::Opcode& opcode = packet.headers.opcode;
  const bool cnp = opcode == wire::kCongestionNotice;
  if (!cnp && (opcode.service != service() ||
               type() == (opcode.is_response() ? IBV_QPT_XRC_RECV : IBV_QPT_XRC_SEND))) {
    return Drop::kWrongService;
  }
  if (state() < IBV_QPS_RTR || state() == IBV_QPS_ERR) return Drop::kQpNotReady;
  if (type() == IBV_QPT_UD) {
    if (!cnp && packet.headers.qkey != attributes_.qkey) return Drop::kBadQkey;
  } else if (packet.datagram.envelope.source != address_of(peer_.route.dgid)) {
    return Drop::kWrongSource;
  }
  return {};
}

void QueuePair::receive(const IncomingPacket& packet) {
  if (const auto reason = screen(packet)) return drop(*reason);
  if (packet.headers.opcode == wire::kCongestionNotice) return congestion_->receive_notice();
  if ((packet.datagram.envelope.traffic_class & wire::ecn::kMask) == wire::ecn::kCongested) {
    congestion_->receive_marked(packet);
  }
  if (packet.headers.opcode.is_response()) return requester_->receive(packet);
  if (state() == IBV_QPS_RTR && type() != IBV_QPT_UD && !std::exchange(established_, true)) {
    raise(IBV_EVENT_COMM_EST);
  }
  responder_->receive(packet);
}

std::uint8_t QueuePair::next_priority() const {
  const abi::AddressVector* datagram =
      type() == IBV_QPT_UD ? requester_->next_destination() : nullptr;
  return device_.port.priority_of(datagram != nullptr ? *datagram : peer_);
}

std::optional<OutgoingPacket> QueuePair::next_packet() {
  if (congestion_->holds_back()) {
    const std::optional<wire::Operation> reply = responder_->next_reply();
    if (reply == wire::Operation::kAcknowledge) return responder_->next_packet();
    if (reply || requester_->can_send()) congestion_->activate_later();
    return {};
  }
  std::optional<OutgoingPacket> packet = next_of_either_half();
  if (packet) congestion_->charge(*packet);
  return packet;
}

std::optional<OutgoingPacket> QueuePair::next_of_either_half() {
  responder_goes_first_ = !responder_goes_first_;
  auto packet = responder_goes_first_ ? responder_->next_packet() : requester_->next_packet();
  if (packet) return packet;
  return responder_goes_first_ ? requester_->next_packet() : responder_->next_packet();
}

OutgoingPacket QueuePair::start_packet(wire::Opcode opcode, std::uint32_t psn) const {
  return {
      .destination = peer_,
      .source_qp = number(),
      .headers = {
          .opcode = opcode, .destination_qp = attributes_.dest_qp_num, .psn = psn & wire::kMask24}};
}

void QueuePair::report(const char* reason, std::string_view text) const {
  device_.diagnostics.failed(fmt::format("qp {}", number()), reason, text);
}

void QueuePair::raise(ibv_event_type event) const {
  device_.after_completions([&queue_pairs = device_.queue_pairs, own = number(), event] {
    if (QueuePair* qp = queue_pairs.find(own)) qp->resources.events.raise(event);
  });
}

void QueuePair::enter_error(std::optional<ibv_event_type> event) {
  if (state() == IBV_QPS_ERR) return;
  attributes_.qp_state = IBV_QPS_ERR;
  if (event) raise(*event);
  fetch_requests();
  if (resources.srq) raise(IBV_EVENT_QP_LAST_WQE_REACHED);
}

void QueuePair::enter_send_error() {
  if (is_reliable()) return enter_error();
  attributes_.qp_state = IBV_QPS_SQE;
  fetch_requests();
}

bool QueuePair::check_intact(const WorkQueue& queue) {
  if (!queue.corrupt()) return true;
  report("corrupt_queue", "the program has overwritten a work queue's counter");
  enter_error(IBV_EVENT_QP_FATAL);
  return false;
}

}  // namespace nicasim::hca
