// The options with which an example finds its peer.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "host/connect/factory.h"
#include "host/examples/program.h"

namespace nicasim::examples {

class Peering {
 public:
  // The program's own options, followed by these.
  std::vector<Option> with(std::vector<Option> options);

  bool is_server() const { return peer_.empty(); }
  connect::Timeout timeout() const { return connect::Timeout(timeout_ms_); }

  // Connects, or prints "listening on PORT" and waits for one client.
  std::unique_ptr<connect::QueuePair> meet(connect::Options options,
                                           const connect::Prepare& prepare) const;

 private:
  std::string peer_;
  std::uint32_t port_ = 18515;
  std::string exchange_ = "perftest";
  std::string device_;
  std::string interface_;
  std::uint32_t timeout_ms_ = 60'000;
};

}  // namespace nicasim::examples
