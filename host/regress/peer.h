#pragma once

#include "host/connect/stream.h"
#include "host/regress/commands.h"

namespace nicasim::regress {

// The suite's connection to the agent.
class Peer {
 public:
  Peer(connect::Stream stream, connect::Timeout timeout);

  // Gives the result, or throws the agent's error. Once the connection has failed, every call fails
  // at once.
  std::string ask(const Command& request);

  template <typename Result>
  Result ask_for(const Command& request) {
    return from_bytes<Result>(ask(request));
  }

  Bytes read(std::uint32_t offset, std::uint32_t length);
  ibv_wc next_receive() { return ask_for<ibv_wc>(command::AwaitReceive{}); }

 private:
  connect::Stream stream_;
  connect::Timeout timeout_;
  bool lost_ = false;
};

}  // namespace nicasim::regress
