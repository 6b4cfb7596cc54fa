#include "sim/hca/responder.h"

#include <endian.h>

#include <algorithm>
#include <array>
#include <bit>

#include "sim/hca/queue_pair.h"

namespace nicasim::hca {
namespace {

using wire::Notice;
using wire::Operation;
namespace syndrome = wire::syndrome;

using Word = std::array<std::uint8_t, 8>;
using Grh = std::array<std::uint8_t, sizeof(ibv_grh)>;

// What a UD receive starts with: the IPv6 header, or 20 unused bytes and the IPv4 header.
Grh grh_of(const wire::Datagram& datagram) {
  Grh grh{};
  const bool v4 = datagram.ip_header[0] >> 4 == 4;
  const wire::Bytes header = datagram.ip_header.first(v4 ? wire::kIpv4HeaderBytes : grh.size());
  std::copy_backward(header.begin(), header.end(), grh.end());
  return grh;
}

// As ConnectX adapters do, and UCX relies on, a UD completion's `sl` says which header that is.
constexpr std::uint8_t kIpv6Packet = 1;
constexpr std::uint8_t kIpv4Packet = 2;

}  // namespace

void Responder::receive(const IncomingPacket& packet) {
  if (qp_.is_reliable()) return receive_reliable(packet);
  receive_unreliable(packet);
}

std::optional<OutgoingPacket> Responder::next_packet() {
  return replies_.next_packet();
}

std::optional<OutgoingPacket> Responder::last_ack() const {
  if (!has_executed_) return {};
  OutgoingPacket ack =
      qp_.start_packet({qp_.service(), Operation::kAcknowledge}, expected_psn_ - 1);
  ack.headers.syndrome = syndrome::kAck;
  ack.headers.msn = msn_;
  return ack;
}

void Responder::receive_reliable(const IncomingPacket& packet) {
  const wire::TransportHeaders& headers = packet.headers;
  const std::int32_t distance = wire::psn_distance(expected_psn_, headers.psn);
  if (distance < 0) return receive_duplicate(packet);
  if (distance > 0) {
    qp_.drop(Drop::kOutOfSequence, expected_psn_);
    if (std::exchange(nak_sent_, true)) return;
    ++device_.diagnostics.traffic.sequence_naks;
    return replies_.push(
        {Operation::kAcknowledge, expected_psn_, msn_, packet.witness, syndrome::kSequenceError});
  }

  if (const Outcome outcome = execute(packet); outcome != Outcome::kDone) {
    return reject(outcome, packet);
  }
  const bool read = headers.opcode.operation == Operation::kRead;
  expected_psn_ = (expected_psn_ + (read ? qp_.packets_for(headers.length) : 1)) & wire::kMask24;
  nak_sent_ = false;
  has_executed_ = true;
  if (headers.opcode.last) msn_ = next_msn();
  if (headers.ack_request && headers.opcode.carries_message()) {
    replies_.push({Operation::kAcknowledge, headers.psn, msn_, packet.witness});
  }
}

void Responder::receive_unreliable(const IncomingPacket& packet) {
  const wire::TransportHeaders& headers = packet.headers;
  // A gap costs the message that it falls in. Any first packet starts afresh.
  if (headers.opcode.first || headers.psn != expected_psn_) message_.reset();
  if (!headers.opcode.first && !message_) return qp_.drop(Drop::kOutOfSequence);
  expected_psn_ = (headers.psn + 1) & wire::kMask24;
  if (const Outcome outcome = execute(packet); outcome != Outcome::kDone) reject(outcome, packet);
}

// Nothing is done twice, but the answer may be what was lost.
void Responder::receive_duplicate(const IncomingPacket& packet) {
  const wire::TransportHeaders& headers = packet.headers;
  const Operation operation = headers.opcode.operation;
  qp_.drop(Drop::kDuplicate, expected_psn_);
  if (headers.opcode.carries_message()) {
    return replies_.push({Operation::kAcknowledge, expected_psn_ - 1, msn_, packet.witness});
  }

  Reply reply{Operation::kReadResponse, headers.psn, msn_, packet.witness};
  reply.repeated = true;
  if (operation == Operation::kRead || operation == Operation::kAtomicWrite) {
    const auto target = target_of(headers.srq);
    if (!target) return;
    reply.domain = target->domain;
    if (operation == Operation::kRead) reply.rest = range_of(headers);
    const std::uint32_t end = headers.psn + qp_.packets_for(reply.rest.length);
    if (operation == Operation::kRead &&
        (!enabled(IBV_ACCESS_REMOTE_READ) || headers.length > abi::limits::kMessageBytes ||
         wire::psn_distance(expected_psn_, end) > 0)) {
      return;
    }
  } else {
    const auto saved =
        std::find_if(atomic_results_.begin(), atomic_results_.end(),
                     [&](const AtomicResult& result) { return result.psn == headers.psn; });
    if (saved == atomic_results_.end()) return;
    reply.operation = Operation::kAtomicAcknowledge;
    reply.original = saved->original;
  }
  replies_.push(std::move(reply));
}

bool Responder::is_well_formed(const IncomingPacket& packet) const {
  const wire::Opcode& opcode = packet.headers.opcode;
  const std::size_t size = packet.payload.size();
  const bool in_place = opcode.first ? !message_
                                     : message_ && message_->operation == opcode.operation &&
                                           message_->srq == packet.headers.srq;
  if (!in_place) return false;
  if (opcode.operation == Operation::kAtomicWrite) return size == sizeof(Word);
  if (!opcode.carries_message()) return size == 0;
  return opcode.last ? size <= qp_.mtu() : size == qp_.mtu();
}

Responder::Outcome Responder::execute(const IncomingPacket& packet) {
  const wire::TransportHeaders& headers = packet.headers;
  const Operation operation = headers.opcode.operation;
  const std::optional<Target> target = target_of(headers.srq);
  if (!target || !is_well_formed(packet)) return Outcome::kInvalid;

  if (!headers.opcode.carries_message()) {
    const std::size_t depth = std::max<std::size_t>(1, qp_.attributes().max_dest_rd_atomic);
    if (replies_.reads_in_progress() >= depth) return Outcome::kInvalid;
    return operation == Operation::kRead ? execute_read(packet, *target)
                                         : execute_atomic(packet, *target);
  }

  if (headers.opcode.first) message_ = Message{operation, headers.srq, range_of(headers)};
  const Outcome outcome = operation == Operation::kSend ? execute_send(packet, *target)
                                                        : execute_write(packet, *target);
  if (outcome == Outcome::kDone) {
    device_.charge_dma_write(packet.payload.size());
    message_->received += packet.payload.size();
    if (headers.opcode.last) complete_message(packet, *target);
  } else if (headers.opcode.first || !qp_.is_reliable()) {
    message_.reset();
  }
  return outcome;
}

Responder::Outcome Responder::execute_send(const IncomingPacket& packet, const Target& target) {
  if (const Outcome claimed = claim_receive(target); claimed != Outcome::kDone) return claimed;
  if (qp_.type() == IBV_QPT_UD) {
    const Outcome placed = place(target, 0, grh_of(packet.datagram), true);
    if (placed != Outcome::kDone) return placed;
    message_->received = sizeof(Grh);
  }
  const Outcome placed =
      place(target, message_->received, packet.payload, packet.headers.opcode.last);
  if (placed == Outcome::kDone && packet.headers.opcode.notice == Notice::kInvalidate &&
      !target.domain->invalidate_window(packet.headers.notice)) {
    return Outcome::kDenied;
  }
  return placed;
}

Responder::Outcome Responder::execute_write(const IncomingPacket& packet, const Target& target) {
  const wire::Opcode& opcode = packet.headers.opcode;
  RemoteRange& rest = message_->rest;
  const std::size_t size = packet.payload.size();
  if (rest.length > abi::limits::kMessageBytes ||
      (opcode.last ? size != rest.length : size >= rest.length)) {
    return Outcome::kInvalid;
  }
  if (!enabled(IBV_ACCESS_REMOTE_WRITE) || !target.domain->allows(rest, IBV_ACCESS_REMOTE_WRITE)) {
    return Outcome::kDenied;
  }
  if (opcode.notice == Notice::kImmediate) {
    if (const Outcome claimed = claim_receive(target); claimed != Outcome::kDone) return claimed;
  }
  if (!target.domain->write(rest, IBV_ACCESS_REMOTE_WRITE, packet.payload, message_->burst)) {
    return Outcome::kDenied;
  }
  rest.address += size;
  rest.length -= size;
  return Outcome::kDone;
}

Responder::Outcome Responder::execute_read(const IncomingPacket& packet, const Target& target) {
  const RemoteRange range = range_of(packet.headers);
  if (range.length > abi::limits::kMessageBytes) return Outcome::kInvalid;
  if (!enabled(IBV_ACCESS_REMOTE_READ) || !target.domain->allows(range, IBV_ACCESS_REMOTE_READ)) {
    return Outcome::kDenied;
  }
  Reply reply{Operation::kReadResponse, packet.headers.psn, next_msn(), packet.witness};
  reply.rest = range;
  reply.domain = target.domain;
  replies_.push(std::move(reply));
  return Outcome::kDone;
}

Responder::Outcome Responder::execute_atomic(const IncomingPacket& packet, const Target& target) {
  const wire::TransportHeaders& headers = packet.headers;
  const ProtectionDomain& domain = *target.domain;
  RemoteRange range = range_of(headers);
  range.length = sizeof(Word);
  if (range.address % sizeof(Word) != 0) return Outcome::kInvalid;

  Burst burst;
  Reply reply{Operation::kAtomicAcknowledge, headers.psn, next_msn(), packet.witness};
  if (headers.opcode.operation == Operation::kAtomicWrite) {
    constexpr unsigned kAccess = IBV_ACCESS_REMOTE_WRITE;
    if (!enabled(kAccess) || !domain.write(range, kAccess, packet.payload, burst)) {
      return Outcome::kDenied;
    }
    // Its answer is an empty READ response.
    reply.operation = Operation::kReadResponse;
    reply.domain = target.domain;
  } else {
    constexpr unsigned kAccess = IBV_ACCESS_REMOTE_ATOMIC;
    Word word{};
    if (!enabled(kAccess) || !domain.read(range, kAccess, word, burst)) return Outcome::kDenied;
    reply.original = std::bit_cast<std::uint64_t>(word);
    const bool adds = headers.opcode.operation == Operation::kFetchAdd;
    if (adds || reply.original == headers.compare) {
      word = std::bit_cast<Word>(headers.swap_or_add + (adds ? reply.original : 0));
      if (!domain.write(range, kAccess, word, burst)) return Outcome::kDenied;
    }
    atomic_results_.push_front({headers.psn, reply.original});
    if (atomic_results_.size() > abi::limits::kReadDepth) atomic_results_.pop_back();
  }
  domain.space().wake();
  replies_.push(std::move(reply));
  return Outcome::kDone;
}

void Responder::reject(Outcome outcome, const IncomingPacket& packet) {
  const auto nak = [&](std::uint8_t code) {
    if (!qp_.is_reliable()) return;
    nak_sent_ = true;
    replies_.push({Operation::kAcknowledge, packet.headers.psn, msn_, packet.witness, code});
  };
  const wire::TransportHeaders& headers = packet.headers;
  switch (outcome) {
    case Outcome::kNoReceive:
      qp_.drop(Drop::kNoReceive);
      if (qp_.is_reliable()) ++device_.diagnostics.traffic.rnr_naks;
      return nak(syndrome::kRnrNak | qp_.attributes().min_rnr_timer);
    case Outcome::kInvalid:
      qp_.drop(Drop::kInvalidRequest);
      if (!qp_.is_reliable()) return message_.reset();
      qp_.report("invalid_request",
                 "the peer's request is malformed, misaligned, or over the path MTU or READ depth");
      nak(syndrome::kInvalidRequest);
      return qp_.enter_error(IBV_EVENT_QP_REQ_ERR);
    case Outcome::kDenied:
      qp_.drop(Drop::kAccessDenied);
      if (!qp_.is_reliable()) return;
      qp_.report("access_denied",
                 fmt::format("the peer may not use {:#x} with rkey {:#x}: check the range, and the "
                             "access flags of both the region and the queue pair",
                             headers.address, headers.rkey));
      nak(syndrome::kAccessError);
      return qp_.enter_error(IBV_EVENT_QP_ACCESS_ERR);
    case Outcome::kCorrupt:
      qp_.drop(Drop::kBadReceiveBuffer);
      return nak(syndrome::kOperationalError);
    default:
      const bool too_long = outcome == Outcome::kTooLong;
      const ibv_wc_status status = too_long              ? IBV_WC_LOC_LEN_ERR
                                   : receive_->malformed ? IBV_WC_LOC_QP_OP_ERR
                                                         : IBV_WC_LOC_PROT_ERR;
      const StatusText text = explain(status);
      qp_.drop(Drop::kBadReceiveBuffer);
      qp_.report(text.name,
                 fmt::format("receive with wr_id {} failed: {}", receive_->id, text.explanation));
      complete_receive({.status = status, .opcode = IBV_WC_RECV});
      nak(too_long ? syndrome::kInvalidRequest : syndrome::kOperationalError);
      return qp_.enter_error();
  }
}

std::optional<Responder::Target> Responder::target_of(std::uint32_t xrc_srq) const {
  const QpResources& own = qp_.resources;
  if (qp_.type() != IBV_QPT_XRC_RECV) {
    return Target{own.srq.get(), own.domain, own.receive_cq, own.events.handle()};
  }
  SharedReceiveQueue* srq = device_.shared_queues.find(xrc_srq);
  if (srq == nullptr || srq->xrc_domain != own.xrc_domain) return {};
  return Target{srq, srq->domain, srq->xrc_cq, srq->events.handle()};
}

RemoteRange Responder::range_of(const wire::TransportHeaders& headers) const {
  return {headers.rkey, headers.address, headers.length, qp_.number()};
}

bool Responder::enabled(unsigned access) const {
  return (qp_.attributes().qp_access_flags & access) != 0;
}

Responder::Outcome Responder::claim_receive(const Target& target) {
  if (receive_) return Outcome::kDone;
  WorkQueue& queue = target.srq != nullptr ? target.srq->queue : qp_.resources.receive_queue;
  receive_ = target.srq != nullptr ? target.srq->take() : queue.take_receive();
  receive_srq_ = message_->srq;
  if (receive_) return receive_->malformed ? Outcome::kBadBuffer : Outcome::kDone;
  if (qp_.check_intact(queue)) return Outcome::kNoReceive;
  if (target.srq != nullptr) target.srq->events.raise(IBV_EVENT_SRQ_ERR);
  return Outcome::kCorrupt;
}

Responder::Outcome Responder::place(const Target& target, std::uint32_t offset, wire::Bytes data,
                                    bool last) {
  const std::uint64_t room =
      std::min<std::uint64_t>(total_length(receive_->list), abi::limits::kMessageBytes);
  if (offset + data.size() > room) return Outcome::kTooLong;
  const ProtectionDomain& domain = target.srq != nullptr ? *target.srq->domain : *target.domain;
  return domain.scatter(receive_->list, offset, data, message_->burst, last) ? Outcome::kDone
                                                                             : Outcome::kBadBuffer;
}

void Responder::complete_message(const IncomingPacket& packet, const Target& target) {
  const wire::TransportHeaders& headers = packet.headers;
  const bool write = headers.opcode.operation == Operation::kWrite;
  ibv_wc completion{.opcode = write ? IBV_WC_RECV_RDMA_WITH_IMM : IBV_WC_RECV,
                    .byte_len = message_->received,
                    .src_qp = qp_.attributes().dest_qp_num};
  message_.reset();
  ++device_.diagnostics.traffic.messages_received;
  if (headers.opcode.notice == Notice::kImmediate) {
    completion.wc_flags = IBV_WC_WITH_IMM;
    completion.imm_data = htobe32(headers.notice);
  } else if (headers.opcode.notice == Notice::kInvalidate) {
    completion.wc_flags = IBV_WC_WITH_INV;
    completion.invalidated_rkey = headers.notice;
  } else if (write) {
    return target.domain->space().wake();
  }
  if (qp_.type() == IBV_QPT_UD) {
    completion.wc_flags |= IBV_WC_GRH;
    completion.src_qp = headers.source_qp;
    completion.slid = device_.port.lid_of(packet.datagram.envelope.source);
    completion.sl = packet.datagram.envelope.source.is_v4() ? kIpv4Packet : kIpv6Packet;
  }
  complete_receive(completion, headers.solicited);
}

void Responder::complete_receive(ibv_wc completion, bool solicited) {
  completion.wr_id = receive_->id;
  completion.qp_num = qp_.number();
  receive_.reset();
  if (const auto target = target_of(receive_srq_)) {
    device_.complete(target->cq, target->queue, completion, solicited);
  }
}

void Responder::flush() {
  message_.reset();
  while (receive_ || (receive_ = qp_.resources.receive_queue.take_receive())) {
    complete_receive({.status = IBV_WC_WR_FLUSH_ERR, .opcode = IBV_WC_RECV});
  }
}

std::string Responder::describe() const {
  const QpResources& own = qp_.resources;
  if (message_) {
    return fmt::format("{} bytes into a message, waiting for PSN {}", message_->received,
                       expected_psn_);
  }
  if (qp_.service() == wire::Service::kXrc) return fmt::format("expects PSN {}", expected_psn_);
  return fmt::format("{} receives posted",
                     (own.srq ? own.srq->queue : own.receive_queue).waiting());
}

}  // namespace nicasim::hca
