#include "sim/run/feed/fix_checksums.h"

#include <net/ethernet.h>
#include <netinet/in.h>

#include <vector>

#include "sim/wire/datagram.h"

namespace nicasim::feed {
namespace {

using MutableBytes = std::span<std::uint8_t>;

constexpr std::size_t kIpChecksumOffset = 10;
constexpr std::size_t kUdpChecksumOffset = 6;

// Returns what was there.
std::uint16_t exchange_field(MutableBytes field, std::uint16_t value) {
  const auto before = static_cast<std::uint16_t>(wire::ByteReader(field).number(2));
  field[0] = value >> 8;
  field[1] = value & 0xff;
  return before;
}

// Whatever the packet carries; empty if there is no whole IPv4 header.
MutableBytes find_ipv4_header(MutableBytes frame) {
  wire::ByteReader reader(frame);
  reader.take(2 * ETH_ALEN);
  auto ether_type = reader.number(2);
  if (ether_type == ETHERTYPE_VLAN) {
    reader.take(2);
    ether_type = reader.number(2);
  }
  const MutableBytes packet = frame.last(reader.rest().size());
  if (ether_type != ETHERTYPE_IP || packet.empty() || packet[0] >> 4 != 4) return {};
  const std::size_t size = 4 * (packet[0] & 0xf);
  return size >= wire::kIpv4HeaderBytes && size <= packet.size() ? packet.first(size)
                                                                 : MutableBytes{};
}

bool fix_ip(MutableBytes frame) {
  const MutableBytes header = find_ipv4_header(frame);
  if (header.empty() || wire::internet_checksum(header) == 0) return false;
  exchange_field(header.subspan(kIpChecksumOffset), 0);
  exchange_field(header.subspan(kIpChecksumOffset), wire::internet_checksum(header));
  return true;
}

std::uint16_t udp_checksum(const wire::Datagram& datagram) {
  // The pseudo-headers of IPv4 and IPv6 differ only by zeros and order, which a sum ignores.
  std::vector<std::uint8_t> covered;
  wire::ByteWriter writer(covered);
  writer.put(datagram.envelope.source.raw());
  writer.put(datagram.envelope.destination.raw());
  writer.number(2, IPPROTO_UDP);
  writer.number(2, wire::kUdpHeaderBytes + datagram.payload.size());
  writer.put(datagram.udp_header.first(kUdpChecksumOffset));
  writer.put(datagram.payload);
  const std::uint16_t checksum = wire::internet_checksum(covered);
  return checksum == 0 ? 0xffff : checksum;
}

bool fix_udp(MutableBytes frame) {
  const std::optional<wire::Datagram> datagram = wire::parse_datagram(frame);
  if (!datagram || datagram->damage != wire::Datagram::Damage::kNone) return false;
  const MutableBytes field =
      frame.subspan(datagram->udp_header.data() - frame.data() + kUdpChecksumOffset);
  if (wire::ByteReader(field).number(2) == 0) return false;
  const std::uint16_t checksum = udp_checksum(*datagram);
  return exchange_field(field, checksum) != checksum;
}

}  // namespace

bool fix_checksums(MutableBytes frame) {
  const bool ip_fixed = fix_ip(frame);
  return fix_udp(frame) || ip_fixed;
}

}  // namespace nicasim::feed
