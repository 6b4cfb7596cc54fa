#include "sim/wire/datagram.h"

#include <net/ethernet.h>
#include <netinet/in.h>
#include <netinet/ip.h>

#include <algorithm>

namespace nicasim::wire {
namespace {

constexpr std::size_t kTaggedEthernetBytes = 18;
constexpr std::uint16_t kVlanMask = 0xfff;
constexpr std::uint32_t kFlowLabelMask = 0xfffff;
constexpr std::size_t kIpv4ChecksumOffset = 10;

MacAddress read_mac(ByteReader& reader) {
  MacAddress mac;
  const Bytes raw = reader.take(mac.bytes.size());
  std::copy(raw.begin(), raw.end(), mac.bytes.begin());
  return mac;
}

// Each of these returns the length of the IP payload, if that is a whole UDP datagram.
std::optional<std::size_t> read_ipv4(ByteReader& reader, Envelope& envelope) {
  const auto version_and_words = reader.number(1);
  const std::size_t header_bytes = 4 * (version_and_words & 0xf);
  envelope.traffic_class = reader.number(1);
  const std::size_t total_bytes = reader.number(2);
  envelope.ip_id = reader.number(2);
  const bool fragment = (reader.number(2) & (IP_MF | IP_OFFMASK)) != 0;
  envelope.hop_limit = reader.number(1);
  const bool udp = reader.number(1) == IPPROTO_UDP;
  reader.take(2);
  envelope.source = IpAddress::from_bytes(reader.take(4));
  envelope.destination = IpAddress::from_bytes(reader.take(4));
  if (version_and_words >> 4 != 4 || header_bytes < kIpv4HeaderBytes || fragment || !udp) return {};
  reader.take(header_bytes - kIpv4HeaderBytes);
  return total_bytes - std::min(total_bytes, header_bytes);
}

std::optional<std::size_t> read_ipv6(ByteReader& reader, Envelope& envelope) {
  const auto first_word = reader.number(4);
  envelope.traffic_class = first_word >> 20;
  envelope.flow_label = first_word & kFlowLabelMask;
  const std::size_t payload_bytes = reader.number(2);
  const bool udp = reader.number(1) == IPPROTO_UDP;
  envelope.hop_limit = reader.number(1);
  envelope.source = IpAddress::from_bytes(reader.take(16));
  envelope.destination = IpAddress::from_bytes(reader.take(16));
  if (first_word >> 28 != 6 || !udp) return {};
  return payload_bytes;
}

void write_ipv4(std::vector<std::uint8_t>& frame, const Envelope& envelope, std::size_t udp_bytes) {
  ByteWriter writer(frame);
  writer.number(2, ETHERTYPE_IP);
  writer.number(1, 0x45);
  writer.number(1, envelope.traffic_class);
  writer.number(2, kIpv4HeaderBytes + udp_bytes);
  writer.number(2, envelope.ip_id);
  writer.number(2, IP_DF);
  writer.number(1, envelope.hop_limit);
  writer.number(1, IPPROTO_UDP);
  writer.number(2, 0);
  writer.put(envelope.source.raw());
  writer.put(envelope.destination.raw());

  const auto header = std::span(frame).last(kIpv4HeaderBytes);
  const std::uint16_t checksum = internet_checksum(header);
  header[kIpv4ChecksumOffset] = checksum >> 8;
  header[kIpv4ChecksumOffset + 1] = checksum;
}

void write_ipv6(std::vector<std::uint8_t>& frame, const Envelope& envelope, std::size_t udp_bytes) {
  ByteWriter writer(frame);
  writer.number(2, ETHERTYPE_IPV6);
  writer.number(4,
                6U << 28 | envelope.traffic_class << 20 | (envelope.flow_label & kFlowLabelMask));
  writer.number(2, udp_bytes);
  writer.number(1, IPPROTO_UDP);
  writer.number(1, envelope.hop_limit);
  writer.put(envelope.source.bytes);
  writer.put(envelope.destination.bytes);
}

}  // namespace

std::optional<Datagram> parse_datagram(Bytes frame) {
  Datagram datagram;
  Envelope& envelope = datagram.envelope;
  ByteReader reader(frame);
  envelope.destination_mac = read_mac(reader);
  envelope.source_mac = read_mac(reader);
  auto ether_type = reader.number(2);
  if (ether_type == ETHERTYPE_VLAN) {
    const auto tag = reader.number(2);
    envelope.vlan = tag & kVlanMask;
    envelope.priority = tag >> 13;
    ether_type = reader.number(2);
  }

  const Bytes packet = reader.rest();
  std::optional<std::size_t> udp_bytes;
  if (ether_type == ETHERTYPE_IP) udp_bytes = read_ipv4(reader, envelope);
  if (ether_type == ETHERTYPE_IPV6) udp_bytes = read_ipv6(reader, envelope);
  datagram.ip_header = packet.first(packet.size() - reader.rest().size());
  datagram.udp_header = reader.take(kUdpHeaderBytes);
  if (!udp_bytes || reader.overrun()) return {};

  ByteReader udp(datagram.udp_header);
  envelope.source_port = udp.number(2);
  envelope.destination_port = udp.number(2);
  const bool lengths_agree = udp.number(2) == *udp_bytes && *udp_bytes >= kUdpHeaderBytes;
  if (lengths_agree) datagram.payload = reader.take(*udp_bytes - kUdpHeaderBytes);

  if (ether_type == ETHERTYPE_IP && internet_checksum(datagram.ip_header) != 0) {
    datagram.damage = Datagram::Damage::kIpChecksum;
  } else if (!lengths_agree || reader.overrun()) {
    datagram.damage = Datagram::Damage::kLength;
  }
  return datagram;
}

std::vector<std::uint8_t> start_datagram(const Envelope& envelope, std::size_t payload_bytes) {
  const std::size_t udp_bytes = kUdpHeaderBytes + payload_bytes;
  std::vector<std::uint8_t> frame;
  frame.reserve(kTaggedEthernetBytes + kIpv6HeaderBytes + udp_bytes);
  ByteWriter writer(frame);
  writer.put(envelope.destination_mac.bytes);
  writer.put(envelope.source_mac.bytes);
  if (envelope.vlan) {
    writer.number(2, ETHERTYPE_VLAN);
    writer.number(2, envelope.priority << 13 | (*envelope.vlan & kVlanMask));
  }
  (envelope.destination.is_v4() ? write_ipv4 : write_ipv6)(frame, envelope, udp_bytes);
  writer.number(2, envelope.source_port);
  writer.number(2, envelope.destination_port);
  writer.number(2, udp_bytes);
  writer.number(2, 0);
  return frame;
}

std::uint16_t internet_checksum(Bytes bytes) {
  std::uint64_t sum = 0;
  for (std::size_t at = 0; at < bytes.size(); ++at) sum += bytes[at] << (at % 2 == 0 ? 8 : 0);
  while (sum > 0xffff) sum = (sum & 0xffff) + (sum >> 16);
  return ~sum;
}

}  // namespace nicasim::wire
