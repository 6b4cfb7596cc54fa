#include "sim/models/cm/lookup.h"

#include "sim/models/cm/refusal.h"

namespace nicasim::cm {

void Lookup::send_request(const LookupRequest& request) {
  request_ = request;
  state_ = State::kAsking;
  lead();
  send_until_answered(request);
}

void Lookup::take_request(const Message& message) {
  request_ = *message.as<LookupRequest>();
  state_ = State::kAsked;
  follow(message);
}

void Lookup::receive(const Message& message) {
  if (const auto* reply = message.as<LookupReply>(); reply && state_ == State::kAsking) {
    observer().looked_up(*reply);
    end();
  } else if (message.as<LookupRequest>() != nullptr && state_ == State::kAnswered) {
    send_again();
  }
}

void Lookup::answer(LookupReply reply) {
  require(state_ == State::kAsked, "the request has been answered already");
  reply.service = request_.service;
  state_ = State::kAnswered;
  send(reply);
  linger();
}

void Lookup::say_goodbye() {
  if (state_ == State::kAsked) answer({LookupStatus::kRejected});
  if (state_ == State::kAsking) end();
}

void Lookup::give_up() {
  observer().unreachable();
  end();
}

void Lookup::end() {
  state_ = State::kOver;
  close();
}

}  // namespace nicasim::cm
