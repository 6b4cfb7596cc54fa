#include "sim/wire/priority.h"

#include <net/ethernet.h>
#include <netinet/ip.h>

#include <optional>

#include "sim/wire/datagram.h"

namespace nicasim::wire {
namespace {

// The start of a frame, up to the first word of its IP header.
struct FrameStart {
  std::optional<std::uint8_t> tag_priority;
  std::size_t ip_offset = 0;
  bool is_v4 = false;
  std::uint8_t traffic_class = 0;  // also 0 if there is no IP header
};

FrameStart read_start(Bytes frame) {
  FrameStart start;
  ByteReader reader(frame);
  reader.take(2 * std::size_t{ETH_ALEN});
  auto ether_type = reader.number(2);
  if (ether_type == ETHERTYPE_VLAN) {
    start.tag_priority = reader.number(2) >> 13;
    ether_type = reader.number(2);
  }
  start.ip_offset = frame.size() - reader.rest().size();
  start.is_v4 = ether_type == ETHERTYPE_IP;
  if (reader.rest().size() < kIpv4HeaderBytes) return start;
  if (start.is_v4) start.traffic_class = reader.number(2);
  if (ether_type == ETHERTYPE_IPV6) start.traffic_class = reader.number(2) >> 4;
  return start;
}

}  // namespace

std::uint8_t priority_of(Bytes frame) {
  const FrameStart start = read_start(frame);
  return start.tag_priority.value_or(priority_of_class(start.traffic_class));
}

bool mark_congested(std::span<std::uint8_t> frame) {
  const FrameStart start = read_start(frame);
  const std::uint8_t field = start.traffic_class & ecn::kMask;
  if (field == 0 || field == ecn::kCongested) return false;

  const std::span<std::uint8_t> header = frame.subspan(start.ip_offset);
  header[1] |= start.is_v4 ? ecn::kCongested : ecn::kCongested << 4;
  if (!start.is_v4) return true;

  // Adjusted as in RFC 1624 rather than computed afresh, which would hide earlier damage.
  const std::span<std::uint8_t> checksum = header.subspan(offsetof(iphdr, check), 2);
  const unsigned sum = (0xffff ^ (checksum[0] << 8 | checksum[1])) + ecn::kCongested - field;
  const unsigned adjusted = ~(sum + (sum >> 16));
  checksum[0] = adjusted >> 8;
  checksum[1] = adjusted;
  return true;
}

}  // namespace nicasim::wire
