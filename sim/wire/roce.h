// RoCE v2: InfiniBand's transport headers inside UDP, closed by the invariant CRC.
#pragma once

#include <cstdint>
#include <variant>
#include <vector>

#include "sim/core/conversation.h"
#include "sim/wire/datagram.h"

namespace nicasim::wire {

inline constexpr std::uint16_t kRocePort = 4791;
inline constexpr std::uint16_t kDefaultPkey = 0xffff;
inline constexpr std::uint32_t kMulticastQp = 0xffffff;
inline constexpr std::uint32_t kMask24 = 0xffffff;  // PSNs, MSNs and QP numbers have 24 bits
// What Linux sets aside in an MTU for headers: IPv6, UDP, BTH, XRCETH, AtomicETH and the ICRC.
inline constexpr std::uint32_t kMaxRoceOverhead = 40 + 8 + 12 + 4 + 28 + 4;

// How far `psn` is ahead of `base`; negative in the half of the number space behind it.
constexpr std::int32_t psn_distance(std::uint32_t base, std::uint32_t psn) {
  return static_cast<std::int32_t>((psn - base) << 8) >> 8;
}

// The top three bits of an opcode.
enum class Service : std::uint8_t { kRc = 0, kUc = 1, kUd = 3, kCongestion = 4, kXrc = 5 };

enum class Operation : std::uint8_t {
  kSend,
  kWrite,
  kRead,
  kCompareSwap,
  kFetchAdd,
  kAtomicWrite,
  kReadResponse,
  kAcknowledge,
  kAtomicAcknowledge,
  kCnp,
};

// What the last packet of a message carries for the receiver's completion.
enum class Immediate : std::uint8_t { kNone, kData, kInvalidate };

struct Opcode {
  Service service = Service::kRc;
  Operation operation = Operation::kSend;
  bool first = true;
  bool last = true;
  Immediate immediate = Immediate::kNone;

  bool carries_message() const {
    return operation == Operation::kSend || operation == Operation::kWrite;
  }
  bool is_response() const { return operation >= Operation::kReadResponse; }
  bool operator==(const Opcode&) const = default;
};

// A CNP. Its payload is reserved, and all zeros.
inline constexpr Opcode kCnp{Service::kCongestion, Operation::kCnp};
inline constexpr std::size_t kCnpBytes = 16;

namespace syndrome {
inline constexpr std::uint8_t kKindMask = 0x60;
inline constexpr std::uint8_t kValueMask = 0x1f;
inline constexpr std::uint8_t kAck = 0x1f;  // with no credit information
inline constexpr std::uint8_t kRnrNak = 0x20;
inline constexpr std::uint8_t kSequenceError = 0x60;
inline constexpr std::uint8_t kInvalidRequest = 0x61;
inline constexpr std::uint8_t kAccessError = 0x62;
inline constexpr std::uint8_t kOperationalError = 0x63;
}  // namespace syndrome

// The BTH and every extension header. The opcode says which fields are on the wire.
struct TransportHeaders {
  Opcode opcode;
  bool solicited = false;
  bool ack_request = false;
  std::uint16_t pkey = kDefaultPkey;
  std::uint32_t destination_qp = 0;
  std::uint32_t psn = 0;

  std::uint32_t qkey = 0;         // DETH
  std::uint32_t source_qp = 0;    // DETH
  std::uint32_t srq = 0;          // XRCETH
  std::uint64_t address = 0;      // RETH, AtomicETH
  std::uint32_t rkey = 0;         // RETH, AtomicETH
  std::uint32_t length = 0;       // RETH
  std::uint64_t swap_or_add = 0;  // AtomicETH
  std::uint64_t compare = 0;      // AtomicETH
  std::uint8_t syndrome = 0;      // AETH
  std::uint32_t msn = 0;          // AETH
  std::uint64_t original = 0;     // AtomicAckETH
  std::uint32_t immediate = 0;    // ImmDt, IETH

  bool operator==(const TransportHeaders&) const = default;
};

struct RocePacket {
  TransportHeaders headers;
  Bytes payload;  // without its padding
};

enum class RoceError { kTruncated, kBadIcrc, kBadVersion, kUnknownOpcode };

std::variant<RocePacket, RoceError> parse_roce(const Datagram& datagram);

// What a datagram should end with, in memory order. It must have room for a BTH and the ICRC.
std::uint32_t compute_icrc(const Datagram& datagram);

// Throws std::invalid_argument for an opcode that does not exist.
std::vector<std::uint8_t> build_roce_frame(const Envelope& envelope,
                                           const TransportHeaders& headers, Bytes payload);

// Adds the frame's packet, if it is RoCE, without checking it.
void add_in_flight(Bytes frame, PacketsInFlight& packets);
bool is_roce(Bytes frame);

}  // namespace nicasim::wire
