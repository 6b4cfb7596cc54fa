// Names for everything that goes wrong, in the counters and in the log.
#pragma once

#include <fmt/core.h>

#include <array>
#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>

#include "sim/core/counters.h"
#include "sim/core/frame.h"

namespace nicasim::hca {

enum class Drop {
  kBadIpChecksum,
  kBadLength,
  kBadIcrc,
  kBadVersion,
  kUnknownOpcode,
  kCnp,
  kOtherAddress,
  kBadPkey,
  kBadQkey,
  kUnknownQp,
  kQpNotReady,
  kWrongService,
  kWrongSource,
  kNoReceive,
  kOutOfSequence,
  kDuplicate,
  kStaleResponse,
  kInvalidRequest,
  kAccessDenied,
  kBadReceiveBuffer,
  kNoNeighbour,
  kNoNetworkStack,
  kPortBacklog,
  kPcieBacklog,
  kPortDown,
  kOverMtu,
  kCount,
};

// Thrown by a verb that cannot be done. The program gets `error`, the log gets the text.
class Refusal : public std::runtime_error {
 public:
  template <typename... Args>
  Refusal(int error, const char* reason, fmt::format_string<Args...> format, Args&&... args)
      : std::runtime_error(fmt::format(format, std::forward<Args>(args)...)),
        error_(error),
        reason_(reason) {}

  int error() const { return error_; }
  const char* reason() const { return reason_; }

 private:
  int error_;
  const char* reason_;
};

// The same command may succeed in a moment, once a neighbour has answered.
class NeighbourPending : public Refusal {
 public:
  using Refusal::Refusal;
};

// For a system call that has just failed.
Refusal out_of_resources();

struct Traffic {
  std::uint64_t roce_sent = 0;
  std::uint64_t roce_received = 0;
  std::uint64_t kernel_sent = 0;
  std::uint64_t kernel_received = 0;
  std::uint64_t messages_received = 0;
  std::uint64_t completions = 0;
  std::uint64_t retransmissions = 0;
  std::uint64_t timeouts = 0;
  std::uint64_t sequence_naks = 0;
  std::uint64_t rnr_naks = 0;
  std::uint64_t marked_received = 0;
  std::uint64_t cnps_sent = 0;
  std::uint64_t cnps_received = 0;
  std::uint64_t pfc_received = 0;
};

// Counts everything, and logs the first few of each cause.
class Diagnostics {
 public:
  explicit Diagnostics(std::string host) : host_(std::move(host)) {}

  void dropped(Drop reason, std::uint32_t qp_number = 0,
               std::optional<std::uint32_t> expected_psn = {});
  // Until it is set to null, a drop is this frame's, and is logged with what the frame holds.
  void examine(const Frame* frame) { examined_ = frame; }
  // `subject` is as in "qp 17: RTR".
  void refused(std::string_view subject, const Refusal& refusal);
  // A queue has stopped working. `subject` is as in "qp 17".
  void failed(std::string_view subject, const char* reason, std::string_view text);

  std::uint64_t drops(Drop reason) const { return drops_[static_cast<std::size_t>(reason)]; }
  Counters counters() const;

  Traffic traffic;

 private:
  void report(const std::string& counter, const std::string& text);

  std::string host_;
  const Frame* examined_ = nullptr;
  std::array<std::uint64_t, static_cast<std::size_t>(Drop::kCount)> drops_{};
  Counters reports_;
  Counters causes_;
};

}  // namespace nicasim::hca
