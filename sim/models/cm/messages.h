// The messages of InfiniBand's communication manager, as 256-byte management datagrams.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <variant>
#include <vector>

#include "sim/wire/address.h"
#include "sim/wire/bytes.h"

namespace nicasim::cm {

inline constexpr std::size_t kMessageBytes = 256;

template <std::size_t Size>
using Blob = std::array<std::uint8_t, Size>;
using Guid = Blob<8>;

enum class Transport : std::uint8_t { kRc, kUc, kRd, kExtended };
enum class Subject : std::uint8_t { kRequest, kReply, kOther };

// A peer may send others.
enum class Reason : std::uint16_t {
  kTimeout = 4,
  kInvalidId = 6,
  kNoListener = 8,
  kInvalidTransport = 9,
  kStaleConnection = 10,
  kInvalidMtu = 26,
  kConsumer = 28,
  kVendorOption = 35,
};

enum class LookupStatus : std::uint8_t { kSuccess, kNoListener, kRejected };

// What one end of a connection tells the other about its queue pair.
struct Offer {
  std::uint32_t qp = 0;
  std::uint32_t psn = 0;  // the first that it expects to receive
  std::uint8_t responder_resources = 0;
  std::uint8_t initiator_depth = 0;
  std::uint8_t rnr_retry_count = 0;  // for the other end to use
  bool flow_control = false;
  bool srq = false;
  Guid guid{};
};

// Timeouts are exponents: 4.096 us times two to that power.
struct Request {
  static constexpr std::uint16_t kAttribute = 0x10;
  static constexpr const char* kName = "req";
  static constexpr std::uint8_t kXrc = 1;

  std::uint64_t service = 0;
  Offer offer;
  Transport transport = Transport::kRc;
  std::uint8_t extended_transport = 0;
  std::uint8_t retry_count = 0;
  std::uint8_t receiver_response_timeout = 0;
  std::uint8_t sender_response_timeout = 0;
  std::uint8_t max_cm_retries = 0;
  std::uint16_t pkey = 0xffff;
  std::uint8_t mtu = 0;  // as ibv_mtu
  std::uint16_t sender_lid = 0xffff;
  std::uint16_t receiver_lid = 0xffff;
  wire::IpAddress sender_gid;
  wire::IpAddress receiver_gid;
  std::uint32_t flow_label = 0;
  std::uint8_t traffic_class = 0;
  std::uint8_t hop_limit = 0;
  std::uint8_t service_level = 0;
  std::uint8_t ack_timeout = 0;
  Blob<92> private_data{};
};

// "Received; the answer will take a while."
struct Receipt {
  static constexpr std::uint16_t kAttribute = 0x11;
  static constexpr const char* kName = "mra";

  Subject subject = Subject::kRequest;
  std::uint8_t service_timeout = 0;
};

struct Reject {
  static constexpr std::uint16_t kAttribute = 0x12;
  static constexpr const char* kName = "rej";

  Subject subject = Subject::kRequest;
  Reason reason = Reason::kConsumer;
  std::uint8_t detail_bytes = 0;
  Blob<72> detail{};
  Blob<148> private_data{};
};

struct Reply {
  static constexpr std::uint16_t kAttribute = 0x13;
  static constexpr const char* kName = "rep";

  Offer offer;
  std::uint32_t xrc_qp = 0;  // an XRC target's number goes here, not in the offer
  std::uint8_t ack_delay = 0;
  Blob<196> private_data{};
};

struct ReadyToUse {
  static constexpr std::uint16_t kAttribute = 0x14;
  static constexpr const char* kName = "rtu";
};

struct DisconnectRequest {
  static constexpr std::uint16_t kAttribute = 0x15;
  static constexpr const char* kName = "dreq";

  std::uint32_t receiver_qp = 0;
};

struct DisconnectReply {
  static constexpr std::uint16_t kAttribute = 0x16;
  static constexpr const char* kName = "drep";
};

// Service ID resolution: which UD queue pair offers a service?
struct LookupRequest {
  static constexpr std::uint16_t kAttribute = 0x17;
  static constexpr const char* kName = "sidr_req";

  std::uint16_t pkey = 0xffff;
  std::uint64_t service = 0;
  Blob<216> private_data{};
};

struct LookupReply {
  static constexpr std::uint16_t kAttribute = 0x18;
  static constexpr const char* kName = "sidr_rep";

  LookupStatus status = LookupStatus::kSuccess;
  std::uint32_t qp = 0;
  std::uint64_t service = 0;
  std::uint32_t qkey = 0;
  Blob<136> private_data{};
};

using Body = std::variant<Request, Receipt, Reject, Reply, ReadyToUse, DisconnectRequest,
                          DisconnectReply, LookupRequest, LookupReply>;

struct Message {
  std::uint64_t transaction = 0;
  // Each end's name for the exchange. Zero if not yet known, or not in this kind of message.
  std::uint32_t sender_id = 0;
  std::uint32_t receiver_id = 0;
  Body body;

  template <typename Kind>
  const Kind* as() const {
    return std::get_if<Kind>(&body);
  }
  const char* name() const;
};

std::vector<std::uint8_t> encode(Message message);
// Nothing for another management class, version or message, or a datagram of the wrong size.
std::optional<Message> decode(wire::Bytes datagram);

}  // namespace nicasim::cm
