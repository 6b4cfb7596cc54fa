// Built-in traffic: data that adapters move with no program behind them.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>

#include "sim/core/time.h"
#include "sim/wire/address.h"

namespace nicasim::traffic {

inline constexpr std::uint32_t kMostFlows = 1 << 16;
inline constexpr std::uint32_t kMostDepth = 1024;

enum class Operation { kWrite, kRead, kSend };

// What a flow moves, how and when.
struct Transfer {
  Operation operation = Operation::kWrite;
  Time start{0};
  // No message is posted beyond either. With neither, it lasts as long as the run's commands.
  std::optional<std::uint64_t> bytes;
  std::optional<Time> duration;

  std::uint32_t message_bytes = 256 << 10;
  std::uint32_t depth = 16;    // messages under way
  std::optional<double> gbps;  // of payload, at which messages are posted at most
  std::uint8_t priority = 0;
  Time ack_timeout = std::chrono::milliseconds(4);

  bool is_endless() const { return !bytes && !duration; }
};

struct Terminal {
  std::string host;
  wire::IpAddress address;
};

// Either host can run its end from this alone.
struct Flow {
  std::string name;
  std::uint32_t index;  // among the testbed's flows
  Terminal from;        // where the data comes from, in a READ too
  Terminal to;
  Transfer transfer;

  // The end that posts the requests.
  const Terminal& initiator() const { return transfer.operation == Operation::kRead ? to : from; }
};

}  // namespace nicasim::traffic
