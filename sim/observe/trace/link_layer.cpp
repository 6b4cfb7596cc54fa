#include "sim/observe/trace/link_layer.h"

#include <arpa/inet.h>
#include <net/ethernet.h>
#include <pcap/pcap.h>
#include <pcap/sll.h>

#include <algorithm>
#include <array>
#include <cstring>

namespace nicasim::trace {
namespace {

using Bytes = std::span<const std::uint8_t>;
using MaybeFrame = std::optional<std::vector<std::uint8_t>>;
using Mac = std::array<std::uint8_t, ETH_ALEN>;

constexpr Mac kUnknownDestination{2, 0, 0, 0, 0, 1};
constexpr Mac kUnknownSource{2, 0, 0, 0, 0, 2};
constexpr Mac kBroadcast{0xff, 0xff, 0xff, 0xff, 0xff, 0xff};
constexpr std::size_t kLoopbackHeaderBytes = 4;

std::vector<std::uint8_t> assemble(const Mac& destination, const Mac& source,
                                   std::uint16_t ether_type, Bytes payload) {
  std::vector<std::uint8_t> frame(ETH_HLEN + payload.size());
  auto out = std::copy(destination.begin(), destination.end(), frame.begin());
  out = std::copy(source.begin(), source.end(), out);
  *out++ = ether_type >> 8;
  *out++ = ether_type & 0xff;
  std::copy(payload.begin(), payload.end(), out);
  return frame;
}

MaybeFrame from_ip(Bytes packet) {
  const int version = packet.empty() ? 0 : packet[0] >> 4;
  if (version != 4 && version != 6) return std::nullopt;
  return assemble(kUnknownDestination, kUnknownSource, version == 4 ? ETH_P_IP : ETH_P_IPV6,
                  packet);
}

// What both versions of the cooked header say.
struct Cooked {
  std::uint16_t protocol;
  unsigned packet_type;
  unsigned address_length;
  const std::uint8_t* address;
};

Cooked unpack(const sll_header& header) {
  return {ntohs(header.sll_protocol), ntohs(header.sll_pkttype), ntohs(header.sll_halen),
          header.sll_addr};
}

Cooked unpack(const sll2_header& header) {
  return {ntohs(header.sll2_protocol), header.sll2_pkttype, header.sll2_halen, header.sll2_addr};
}

template <typename Header>
MaybeFrame from_cooked(Bytes packet) {
  Header header{};
  if (packet.size() < sizeof header) return std::nullopt;
  std::memcpy(&header, packet.data(), sizeof header);
  const Cooked cooked = unpack(header);
  // Smaller numbers are not EtherTypes: they stand for CAN, netlink and the like.
  if (cooked.protocol < ETH_P_802_3_MIN) return std::nullopt;

  Mac source = kUnknownSource;
  if (cooked.address_length == source.size()) std::copy_n(cooked.address, ETH_ALEN, source.begin());
  return assemble(cooked.packet_type == LINUX_SLL_BROADCAST ? kBroadcast : kUnknownDestination,
                  source, cooked.protocol, packet.subspan(sizeof header));
}

}  // namespace

MaybeFrame to_ethernet(LinkType type, Bytes packet) {
  switch (type) {
    case LinkType::kEthernet:
      return std::vector(packet.begin(), packet.end());
    case LinkType::kLinuxCooked:
      return from_cooked<sll_header>(packet);
    case LinkType::kLinuxCooked2:
      return from_cooked<sll2_header>(packet);
    case LinkType::kRawIp:
    case LinkType::kIpv4:
    case LinkType::kIpv6:
      return from_ip(packet);
    case LinkType::kBsdLoopback:
    case LinkType::kOpenBsdLoopback:
      return from_ip(packet.subspan(std::min(packet.size(), kLoopbackHeaderBytes)));
  }
  return std::nullopt;
}

std::string describe(LinkType type) {
  return ::pcap_datalink_val_to_description_or_dlt(
      type == LinkType::kRawIp ? DLT_RAW : static_cast<int>(type));
}

}  // namespace nicasim::trace
