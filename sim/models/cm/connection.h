#pragma once

#include "sim/models/cm/exchange.h"

namespace nicasim::cm {

// One end of a connection. Members throw Refusal in a state that does not allow them.
//
//   active    REQ ─▶      ◀─ REP, RTU ─▶   established   DREQ ─▶       ◀─ DREP   time wait
//   passive   ─▶ REQ, REP ─▶      ─▶ RTU   established   ─▶ DREQ, DREP ─▶        time wait
class Connection final : public Exchange {
 public:
  using Exchange::Exchange;

  void send_request(const Request& request);
  void take_request(const Message& message);
  void receive(const Message& message) override;

  // The passive end's answer. The GUID is filled in.
  void accept(Reply reply);
  // The active end's, once its queue pair is ready.
  void confirm();
  void reject(Reason reason, wire::Bytes private_data = {});
  // Data has overtaken the RTU.
  void assume_established();
  // Starts or answers a disconnection. Does nothing in other states.
  void disconnect();

  bool is_established() const { return state_ == State::kEstablished; }
  bool is_active() const { return active_; }
  bool knows_peer() const { return !active_ || reply_.has_value(); }
  const Request& request() const { return request_; }
  // The peer's offer. Needs knows_peer().
  const Offer& theirs() const { return active_ ? reply_->offer : request_.offer; }
  const std::optional<Reply>& reply() const { return reply_; }

 private:
  enum class State {
    kRequestSent,
    kRequestReceived,
    kReplySent,
    kReplyReceived,
    kEstablished,
    kDisconnectSent,
    kDisconnectReceived,
    kRejectSent,
    kOver,
  };

  void handle(const Message& message, const Request& request);
  void handle(const Message& message, const Receipt& receipt);
  void handle(const Message& message, const Reject& reject);
  void handle(const Message& message, const Reply& reply);
  void handle(const Message& message, const ReadyToUse& ready);
  void handle(const Message& message, const DisconnectRequest& request);
  void handle(const Message& message, const DisconnectReply& reply);
  void handle(const Message&, const LookupRequest&) {}
  void handle(const Message&, const LookupReply&) {}

  void say_goodbye() override;
  void give_up() override;
  void end_lingering() override;

  bool is_xrc() const { return request_.transport == Transport::kExtended; }
  bool is_connecting() const { return state_ < State::kEstablished; }
  void establish();
  void send_reject(const Reject& reject);
  void send_timeout_reject();
  void end();

  State state_ = State::kOver;
  bool active_ = false;
  bool was_usable_ = false;
  Request request_;
  std::optional<Reply> reply_;
};

}  // namespace nicasim::cm
