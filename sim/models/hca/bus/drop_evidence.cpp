#include "sim/models/hca/bus/drop_evidence.h"

#include <endian.h>

#include "sim/wire/roce.h"

namespace nicasim::hca {
namespace {

using wire::ByteReader;

std::string ip_checksums(wire::Bytes ip_header) {
  constexpr std::size_t kOffset = 10;
  std::vector<std::uint8_t> header(ip_header.begin(), ip_header.end());
  header[kOffset] = header[kOffset + 1] = 0;
  return fmt::format("It is {:#06x}, and should be {:#06x}",
                     ByteReader(ip_header.subspan(kOffset)).number(2),
                     wire::internet_checksum(header));
}

std::string lengths(wire::Bytes frame, const wire::Datagram& datagram) {
  const bool v4 = datagram.envelope.destination.is_v4();
  return fmt::format(
      "It has {} bytes from the UDP header on; UDP's length is {}, and IP's {} is {}",
      frame.data() + frame.size() - datagram.udp_header.data(),
      ByteReader(datagram.udp_header.subspan(4)).number(2), v4 ? "total length" : "payload length",
      ByteReader(datagram.ip_header.subspan(v4 ? 2 : 4)).number(2));
}

std::string addresses(const wire::Envelope& envelope) {
  return fmt::format("It is from {} to {} at {}{}", envelope.source.to_string(),
                     envelope.destination.to_string(), envelope.destination_mac.to_string(),
                     envelope.vlan ? fmt::format(" on VLAN {}", *envelope.vlan) : "");
}

// Read without checks, since a check may be what failed.
std::string base_header(wire::Bytes payload) {
  ByteReader reader(payload);
  const auto opcode = reader.number(1);
  reader.take(4);
  const auto qp = reader.number(3);
  const auto psn = reader.number(4) & wire::kMask24;
  return fmt::format("It has opcode {:#04x}, qp {}, PSN {}", opcode, qp, psn);
}

std::string other_headers(Drop reason, const wire::RocePacket& packet) {
  const wire::TransportHeaders& headers = packet.headers;
  if (reason == Drop::kBadPkey) return fmt::format(", P_Key {:#06x}", headers.pkey);
  if (reason == Drop::kBadQkey) return fmt::format(", Q_Key {:#x}", headers.qkey);
  std::string text;
  if (headers.rkey != 0 || headers.address != 0 || headers.length != 0) {
    text = fmt::format(", address {:#x}, rkey {:#x}, length {}", headers.address, headers.rkey,
                       headers.length);
  }
  return text + fmt::format(", {} bytes of payload", packet.payload.size());
}

}  // namespace

std::string evidence_of(Drop reason, wire::Bytes frame, std::optional<std::uint32_t> expected_psn) {
  const std::optional<wire::Datagram> datagram = wire::parse_datagram(frame);
  if (!datagram) return "It is not a whole UDP datagram";
  switch (reason) {
    case Drop::kNoNetworkStack:
      return fmt::format("It is for UDP port {}", datagram->envelope.destination_port);
    case Drop::kBadIpChecksum:
      return ip_checksums(datagram->ip_header);
    case Drop::kBadLength:
      return lengths(frame, *datagram);
    case Drop::kOtherAddress:
    case Drop::kWrongSource:
      return addresses(datagram->envelope);
    case Drop::kBadIcrc:
      return fmt::format(
          "{}; its last bytes are {:08x}, and should be {:08x}", base_header(datagram->payload),
          ByteReader(datagram->payload.last(4)).number(4), be32toh(wire::compute_icrc(*datagram)));
    default:
      break;
  }
  std::string text = base_header(datagram->payload);
  if (expected_psn) return text + fmt::format("; the next PSN is {}", *expected_psn);
  const auto parsed = wire::parse_roce(*datagram);
  const auto* packet = std::get_if<wire::RocePacket>(&parsed);
  return packet != nullptr ? text + other_headers(reason, *packet) : text;
}

}  // namespace nicasim::hca
