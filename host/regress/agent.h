#pragma once

#include <future>
#include <memory>
#include <optional>

#include "host/connect/factory.h"
#include "host/connect/stream.h"
#include "host/regress/commands.h"

namespace nicasim::regress {

// Swaps greetings, and throws unless the other end is this version of the program.
void greet(connect::Stream& stream, connect::Timeout timeout);

// The far end of every case. It does as it is told and judges nothing.
class Agent {
 public:
  // `options` choose the device, and their timeout limits each wait within a command.
  Agent(connect::Stream stream, const connect::Options& options);

  // Until the suite says goodbye.
  void serve();

 private:
  template <std::size_t Index = 0>
  Command receive(std::size_t index);

  std::string handle(const command::Describe& request) const;
  std::string handle(const command::Open& request);
  std::string handle(const command::Close& request);
  std::string handle(const command::Fill& request);
  std::string handle(const command::Peek& request);
  std::string handle(const command::PostReceive& request);
  std::string handle(const command::AwaitReceive& request);
  std::string handle(const command::ListenWithCm& request);
  std::string handle(const command::AwaitCmClient& request);
  std::string handle(const command::SendValues& request) const;
  std::string handle(const command::Goodbye& request);

  End& end();
  connect::Deadline deadline() const { return connect::Deadline(options_.timeout); }

  connect::Stream stream_;
  connect::Options options_;
  connect::Port port_;
  std::optional<End> end_;
  std::future<std::unique_ptr<connect::QueuePair>> cm_client_;
  std::unique_ptr<connect::QueuePair> cm_connection_;
  bool finished_ = false;
};

}  // namespace nicasim::regress
