#include "sim/kit/frames.h"

#include <algorithm>
#include <boost/crc.hpp>

#include "sim/core/frame.h"

namespace nicasim::kit {
namespace {

constexpr std::size_t kIpChecksumAt = 10;
constexpr std::size_t kUdpChecksumAt = 6;
constexpr std::size_t kIcrcBytes = 4;

void append(Bytes& bytes, ByteView more) {
  bytes.insert(bytes.end(), more.begin(), more.end());
}

void store16(Bytes& bytes, std::size_t offset, std::uint16_t value) {
  bytes.at(offset) = value >> 8;
  bytes.at(offset + 1) = value & 0xff;
}

Bytes encode_udp(const Datagram& datagram, const Quirks& quirks) {
  Bytes udp;
  append_number(udp, datagram.source.port, 2);
  append_number(udp, datagram.destination.port, 2);
  append_number(udp, quirks.udp_length.value_or(kUdpBytes + datagram.payload.size()), 2);
  append_number(udp, 0, 2);
  append(udp, datagram.payload);
  const std::uint16_t checksum = udp_checksum(datagram.source.ip, datagram.destination.ip, udp);
  store16(udp, kUdpChecksumAt, quirks.udp_checksum.value_or(checksum == 0 ? 0xffff : checksum));
  return udp;
}

Bytes encode_ip_header(const Datagram& datagram, const Quirks& quirks) {
  const std::size_t size = kIpBytes + quirks.options.size();
  Bytes ip;
  append_number(ip, quirks.version << 4 | quirks.header_words.value_or(size / 4), 1);
  append_number(ip, quirks.tos, 1);
  append_number(ip, quirks.ip_length.value_or(size + kUdpBytes + datagram.payload.size()), 2);
  append_number(ip, datagram.ip_id, 2);
  append_number(ip, quirks.fragment, 2);
  append_number(ip, quirks.ttl, 1);
  append_number(ip, quirks.protocol, 1);
  append_number(ip, 0, 2);
  append_number(ip, datagram.source.ip, 4);
  append_number(ip, datagram.destination.ip, 4);
  append(ip, quirks.options);
  store16(ip, kIpChecksumAt, internet_checksum(ip) ^ quirks.ip_checksum_error);
  return ip;
}

// Covers eight bytes of ones, then the packet with ones in the fields that a router may change.
std::uint32_t icrc(ByteView ip_packet) {
  constexpr std::size_t kTosAt = 1;
  constexpr std::size_t kTtlAt = 8;
  constexpr std::size_t kCongestionBitsAt = kIpBytes + kUdpBytes + 4;
  Bytes masked(ip_packet.begin(), ip_packet.end());
  masked.at(kTosAt) = masked.at(kTtlAt) = masked.at(kCongestionBitsAt) = 0xff;
  store16(masked, kIpChecksumAt, 0xffff);
  store16(masked, kIpBytes + kUdpChecksumAt, 0xffff);

  const Bytes ones(8, 0xff);
  boost::crc_32_type crc;
  crc.process_bytes(ones.data(), ones.size());
  crc.process_bytes(masked.data(), masked.size());
  return crc.checksum();
}

}  // namespace

Bytes encode(const Datagram& datagram, const Quirks& quirks) {
  Bytes frame;
  append_number(frame, datagram.destination.mac, 6);
  append_number(frame, datagram.source.mac, 6);
  if (datagram.tag) {
    append_number(frame, kEtherTypeVlan, 2);
    append_number(frame, *datagram.tag, 2);
  }
  append_number(frame, quirks.ethertype, 2);
  append(frame, encode_ip_header(datagram, quirks));
  append(frame, encode_udp(datagram, quirks));
  append(frame, quirks.trailer);
  return frame;
}

Bytes encode(const RingMessage& message) {
  constexpr std::uint8_t kUcSendOnly = 0x24;
  constexpr std::uint16_t kDefaultPkey = 0xffff;
  constexpr std::uint32_t kPsnMask = 0xffffff;
  const std::size_t pad = -message.datagram.payload.size() % 4;

  Datagram datagram = message.datagram;
  Bytes& payload = datagram.payload;
  payload.clear();
  append_number(payload, kUcSendOnly, 1);
  append_number(payload, pad << 4, 1);
  append_number(payload, kDefaultPkey, 2);
  append_number(payload, message.qp_number, 4);
  append_number(payload, message.psn & kPsnMask, 4);
  append(payload, message.datagram.payload);
  payload.resize(payload.size() + pad + kIcrcBytes);

  Bytes frame = encode(datagram, {.udp_checksum = 0});
  frame.resize(frame.size() - kIcrcBytes);
  const std::uint32_t crc = icrc(ByteView(frame).subspan(kEthernetBytes));
  for (std::size_t i = 0; i < kIcrcBytes; ++i) frame.push_back(crc >> 8 * i & 0xff);
  return frame;
}

Bytes padded(Bytes frame) {
  frame.resize(std::max(frame.size(), kPaddedFrameBytes));
  return frame;
}

std::uint64_t number_at(ByteView bytes, std::size_t offset, std::size_t size) {
  std::uint64_t value = 0;
  for (std::size_t i = offset; i < offset + size; ++i) {
    value = value << 8 | (i < bytes.size() ? bytes[i] : 0);
  }
  return value;
}

void append_number(Bytes& bytes, std::uint64_t value, std::size_t size) {
  while (size-- > 0) bytes.push_back(value >> 8 * size & 0xff);
}

std::uint16_t internet_checksum(ByteView bytes) {
  std::uint64_t sum = 0;
  for (std::size_t i = 0; i < bytes.size(); ++i) sum += i % 2 == 0 ? bytes[i] << 8 : bytes[i];
  while (sum > 0xffff) sum = (sum & 0xffff) + (sum >> 16);
  return ~sum & 0xffff;
}

std::uint16_t udp_checksum(std::uint32_t source_ip, std::uint32_t destination_ip, ByteView udp) {
  Bytes covered;
  append_number(covered, source_ip, 4);
  append_number(covered, destination_ip, 4);
  append_number(covered, kProtocolUdp, 2);
  append_number(covered, udp.size(), 2);
  append(covered, udp);
  return internet_checksum(covered);
}

Datagram with_checksum_zero(Datagram datagram) {
  store16(datagram.payload, 0, 0);
  store16(datagram.payload, 0, number_at(encode_udp(datagram, {}), kUdpChecksumAt, 2));
  return datagram;
}

}  // namespace nicasim::kit
