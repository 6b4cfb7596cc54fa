#include "sim/models/cm/messages.h"

#include <algorithm>

namespace nicasim::cm {
namespace {

// Base version 1, the CM's class, class version 2, method Send.
constexpr std::uint32_t kSignature = 0x01070203;
constexpr std::size_t kHeaderBytes = 24;

// Bits are numbered from the most significant of a byte.
struct Field {
  std::size_t byte;
  std::size_t bits;
  std::size_t first_bit = 0;

  std::size_t begin() const { return byte * 8 + first_bit; }
  std::size_t end() const { return begin() + bits; }
};

class Writer {
 public:
  explicit Writer(std::span<std::uint8_t> bytes) : bytes_(bytes) {}

  template <typename Value>
  void operator()(Field field, Value value) const {
    auto rest = static_cast<std::uint64_t>(value);
    for (std::size_t bit = field.end(); bit-- > field.begin(); rest >>= 1) {
      bytes_[bit / 8] |= (rest & 1) << (7 - bit % 8);
    }
  }

  template <std::size_t Size>
  void operator()(std::size_t byte, const Blob<Size>& blob) const {
    std::copy(blob.begin(), blob.end(), &bytes_[byte]);
  }

 private:
  std::span<std::uint8_t> bytes_;
};

class Reader {
 public:
  explicit Reader(wire::Bytes bytes) : bytes_(bytes) {}

  template <typename Value>
  void operator()(Field field, Value& value) const {
    std::uint64_t number = 0;
    for (std::size_t bit = field.begin(); bit < field.end(); ++bit) {
      number = number << 1 | (bytes_[bit / 8] >> (7 - bit % 8) & 1);
    }
    value = static_cast<Value>(number);
  }

  template <std::size_t Size>
  void operator()(std::size_t byte, Blob<Size>& blob) const {
    std::copy_n(&bytes_[byte], Size, blob.begin());
  }

 private:
  wire::Bytes bytes_;
};

// Each layout serves both directions: `at` is a Reader or a Writer.

void lay_out(const auto& at, Request& body) {
  at({8, 64}, body.service);
  at(16, body.offer.guid);
  at({32, 24}, body.offer.qp);
  at({35, 8}, body.offer.responder_resources);
  at({39, 8}, body.offer.initiator_depth);
  at({43, 5}, body.receiver_response_timeout);
  at({43, 2, 5}, body.transport);
  at({43, 1, 7}, body.offer.flow_control);
  at({44, 24}, body.offer.psn);
  at({47, 5}, body.sender_response_timeout);
  at({47, 3, 5}, body.retry_count);
  at({48, 16}, body.pkey);
  at({50, 4}, body.mtu);
  at({50, 3, 5}, body.offer.rnr_retry_count);
  at({51, 4}, body.max_cm_retries);
  at({51, 1, 4}, body.offer.srq);
  at({51, 3, 5}, body.extended_transport);
  at({52, 16}, body.sender_lid);
  at({54, 16}, body.receiver_lid);
  at(56, body.sender_gid.bytes);
  at(72, body.receiver_gid.bytes);
  at({88, 20}, body.flow_label);
  at({92, 8}, body.traffic_class);
  at({93, 8}, body.hop_limit);
  at({94, 4}, body.service_level);
  at({95, 5}, body.ack_timeout);
  at(140, body.private_data);
}

void lay_out(const auto& at, Receipt& body) {
  at({8, 2}, body.subject);
  at({9, 5}, body.service_timeout);
}

void lay_out(const auto& at, Reject& body) {
  at({8, 2}, body.subject);
  at({9, 7}, body.detail_bytes);
  at({10, 16}, body.reason);
  at(12, body.detail);
  at(84, body.private_data);
}

void lay_out(const auto& at, Reply& body) {
  at({12, 24}, body.offer.qp);
  at({16, 24}, body.xrc_qp);
  at({20, 24}, body.offer.psn);
  at({24, 8}, body.offer.responder_resources);
  at({25, 8}, body.offer.initiator_depth);
  at({26, 5}, body.ack_delay);
  at({26, 1, 7}, body.offer.flow_control);
  at({27, 3}, body.offer.rnr_retry_count);
  at({27, 1, 3}, body.offer.srq);
  at(28, body.offer.guid);
  at(36, body.private_data);
}

void lay_out(const auto&, ReadyToUse&) {}

void lay_out(const auto& at, DisconnectRequest& body) {
  at({8, 24}, body.receiver_qp);
}

void lay_out(const auto&, DisconnectReply&) {}

void lay_out(const auto& at, LookupRequest& body) {
  at({4, 16}, body.pkey);
  at({8, 64}, body.service);
  at(16, body.private_data);
}

void lay_out(const auto& at, LookupReply& body) {
  at({4, 8}, body.status);
  at({8, 24}, body.qp);
  at({12, 64}, body.service);
  at({20, 32}, body.qkey);
  at(96, body.private_data);
}

void lay_out(const auto& at, Message& message) {
  if (message.as<LookupReply>()) {
    at({0, 32}, message.receiver_id);
  } else {
    at({0, 32}, message.sender_id);
    if (!message.as<Request>() && !message.as<LookupRequest>()) at({4, 32}, message.receiver_id);
  }
  std::visit([&](auto& body) { lay_out(at, body); }, message.body);
}

struct Header {
  std::uint32_t signature = kSignature;
  std::uint64_t transaction = 0;
  std::uint16_t attribute = 0;
};

void lay_out(const auto& at, Header& header) {
  at({0, 32}, header.signature);
  at({8, 64}, header.transaction);
  at({16, 16}, header.attribute);
}

template <typename... Kinds>
bool select(std::variant<Kinds...>& body, std::uint16_t attribute) {
  return ((attribute == Kinds::kAttribute && (body = Kinds{}, true)) || ...);
}

}  // namespace

const char* Message::name() const {
  return std::visit([](const auto& kind) { return kind.kName; }, body);
}

std::vector<std::uint8_t> encode(Message message) {
  std::vector<std::uint8_t> datagram(kMessageBytes);
  Header header{
      .transaction = message.transaction,
      .attribute = std::visit([](const auto& kind) { return kind.kAttribute; }, message.body)};
  lay_out(Writer(datagram), header);
  lay_out(Writer(std::span(datagram).subspan(kHeaderBytes)), message);
  return datagram;
}

std::optional<Message> decode(wire::Bytes datagram) {
  if (datagram.size() != kMessageBytes) return {};
  Header header;
  lay_out(Reader(datagram), header);
  Message message{.transaction = header.transaction};
  if (header.signature != kSignature || !select(message.body, header.attribute)) return {};
  lay_out(Reader(datagram.subspan(kHeaderBytes)), message);
  return message;
}

}  // namespace nicasim::cm
