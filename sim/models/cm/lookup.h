#pragma once

#include "sim/models/cm/exchange.h"

namespace nicasim::cm {

// One end of a service ID resolution: SIDR_REQ one way, SIDR_REP the other.
class Lookup final : public Exchange {
 public:
  using Exchange::Exchange;

  void send_request(const LookupRequest& request);
  void take_request(const Message& message);
  void receive(const Message& message) override;

  // Fills in the service. Throws Refusal unless a request waits for its answer.
  void answer(LookupReply reply);

  const LookupRequest& request() const { return request_; }

 private:
  enum class State { kAsking, kAsked, kAnswered, kOver };

  void say_goodbye() override;
  void give_up() override;
  void end();

  State state_ = State::kOver;
  LookupRequest request_;
};

}  // namespace nicasim::cm
