// Builds frames, sound and unsound. Shares no code with the simulator's packet formats.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "hw/model.h"

namespace nicasim::kit {

using model::Bytes;
using model::Datagram;
using model::Endpoint;
using ByteView = std::span<const std::uint8_t>;

inline constexpr std::size_t kEthernetBytes = 14;
inline constexpr std::size_t kTagBytes = 4;
inline constexpr std::size_t kIpBytes = 20;
inline constexpr std::size_t kUdpBytes = 8;
inline constexpr std::size_t kHeaderBytes = kEthernetBytes + kIpBytes + kUdpBytes;
inline constexpr std::size_t kWireOverheadBytes = 24;  // preamble, FCS and gap

inline constexpr std::uint16_t kEtherTypeIpv4 = 0x0800;
inline constexpr std::uint16_t kEtherTypeVlan = 0x8100;
inline constexpr std::uint8_t kProtocolUdp = 17;
inline constexpr std::uint16_t kRocePort = 4791;

// Departures from the form in which the FPGA sends a datagram.
struct Quirks {
  std::uint16_t ethertype = kEtherTypeIpv4;
  std::uint8_t version = 4;
  std::optional<std::uint8_t> header_words;
  std::uint8_t tos = 0;
  std::optional<std::uint16_t> ip_length;
  std::uint16_t fragment = 0;  // flags and offset
  std::uint8_t ttl = 64;
  std::uint8_t protocol = kProtocolUdp;
  std::uint16_t ip_checksum_error = 0;  // the bits to flip
  Bytes options;
  std::optional<std::uint16_t> udp_length;
  std::optional<std::uint16_t> udp_checksum;
  Bytes trailer;
};

struct RingMessage {
  Datagram datagram;  // its payload is the message
  std::uint32_t qp_number = 0;
  std::uint32_t psn = 0;
};

Bytes encode(const Datagram& datagram, const Quirks& quirks = {});
// A RoCE v2 UC SEND Only.
Bytes encode(const RingMessage& message);
Bytes padded(Bytes frame);

// Big-endian. Bytes past the end read as 0.
std::uint64_t number_at(ByteView bytes, std::size_t offset, std::size_t size);
void append_number(Bytes& bytes, std::uint64_t value, std::size_t size);

// RFC 1071 checksums: 0 over bytes that hold their own.
std::uint16_t internet_checksum(ByteView bytes);
std::uint16_t udp_checksum(std::uint32_t source_ip, std::uint32_t destination_ip, ByteView udp);

// Changes the payload's first two bytes so that the datagram's checksum computes to 0.
Datagram with_checksum_zero(Datagram datagram);

}  // namespace nicasim::kit
