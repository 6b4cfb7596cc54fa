#include "sim/wire/offload.h"

#include <net/ethernet.h>
#include <netinet/in.h>
#include <netinet/tcp.h>

#include <algorithm>

#include "sim/wire/datagram.h"

namespace nicasim::wire {
namespace {

using Buffer = std::vector<std::uint8_t>;

constexpr std::size_t kTypeOffset = 12;
constexpr std::size_t kTagBytes = 4;
constexpr std::size_t kTcpHeaderBytes = 20;
constexpr std::uint8_t kTcpWindowReduced = 0x80;

std::uint64_t field(Bytes bytes, std::size_t at, std::size_t width) {
  ByteReader reader(bytes);
  reader.take(at);
  return reader.number(width);
}

void set_field(Buffer& bytes, std::size_t at, std::size_t width, std::uint64_t value) {
  for (; width-- > 0; value >>= 8) bytes.at(at + width) = value;
}

void finish_checksum(Buffer& frame, Offloads::Checksum where) {
  const std::uint16_t checksum = internet_checksum(Bytes(frame).subspan(where.start));
  // To UDP, whose field this offset names, zero means that there is no checksum.
  const bool avoids_zero = where.offset == 6 && checksum == 0;
  set_field(frame, where.start + where.offset, 2, avoids_zero ? 0xffff : checksum);
}

// Where the parts of a merged frame begin.
struct Layout {
  bool is_v4;
  std::uint8_t protocol;
  std::size_t ip;
  std::size_t transport;
  std::size_t payload;
};

std::optional<Layout> layout_of(Bytes frame) {
  std::size_t type_at = kTypeOffset;
  while (field(frame, type_at, 2) == ETHERTYPE_VLAN) type_at += kTagBytes;
  const auto type = field(frame, type_at, 2);
  if (type != ETHERTYPE_IP && type != ETHERTYPE_IPV6) return {};

  Layout at{.is_v4 = type == ETHERTYPE_IP, .ip = type_at + 2};
  at.protocol = field(frame, at.ip + (at.is_v4 ? 9 : 6), 1);
  if (at.protocol != IPPROTO_TCP && at.protocol != IPPROTO_UDP) return {};
  const bool is_tcp = at.protocol == IPPROTO_TCP;
  at.transport = at.ip + (at.is_v4 ? 4 * (field(frame, at.ip, 1) & 0xf) : kIpv6HeaderBytes);
  at.payload =
      at.transport + (is_tcp ? 4 * (field(frame, at.transport + 12, 1) >> 4) : kUdpHeaderBytes);
  if (at.transport < at.ip + kIpv4HeaderBytes || at.payload > frame.size() ||
      (is_tcp && at.payload < at.transport + kTcpHeaderBytes)) {
    return {};
  }
  return at;
}

void mend_ip_header(Buffer& segment, const Layout& at, std::size_t index) {
  if (!at.is_v4) return set_field(segment, at.ip + 4, 2, segment.size() - at.transport);
  set_field(segment, at.ip + 2, 2, segment.size() - at.ip);
  set_field(segment, at.ip + 4, 2, field(segment, at.ip + 4, 2) + index);
  set_field(segment, at.ip + 10, 2, 0);
  set_field(segment, at.ip + 10, 2,
            internet_checksum(Bytes(segment).subspan(at.ip, at.transport - at.ip)));
}

void mend_tcp_header(Buffer& segment, const Layout& at, std::size_t bytes_before, bool is_last) {
  set_field(segment, at.transport + 4, 4, field(segment, at.transport + 4, 4) + bytes_before);
  std::uint8_t& flags = segment[at.transport + 13];
  if (bytes_before != 0) flags &= ~kTcpWindowReduced;
  if (!is_last) flags &= ~(TH_FIN | TH_PUSH);
}

void mend_transport_checksum(Buffer& segment, const Layout& at) {
  Buffer pseudo_header;
  ByteWriter writer(pseudo_header);
  writer.put(at.is_v4 ? Bytes(segment).subspan(at.ip + 12, 8)
                      : Bytes(segment).subspan(at.ip + 8, 32));
  writer.number(2, at.protocol);
  writer.number(2, segment.size() - at.transport);

  const Offloads::Checksum where{at.transport, at.protocol == IPPROTO_TCP ? 16U : 6U};
  set_field(segment, where.start + where.offset, 2, ~internet_checksum(pseudo_header));
  finish_checksum(segment, where);
}

std::vector<Buffer> split(Bytes frame, std::size_t segment_bytes) {
  const std::optional<Layout> at = layout_of(frame);
  if (!at) return {};
  const Bytes headers = frame.first(at->payload);
  const Bytes payload = frame.subspan(at->payload);

  std::vector<Buffer> segments;
  for (std::size_t done = 0; done < payload.size(); done += segment_bytes) {
    const Bytes part = payload.subspan(done, std::min(segment_bytes, payload.size() - done));
    Buffer segment(headers.begin(), headers.end());
    ByteWriter(segment).put(part);
    mend_ip_header(segment, *at, segments.size());
    if (at->protocol == IPPROTO_TCP) {
      mend_tcp_header(segment, *at, done, done + part.size() == payload.size());
    } else {
      set_field(segment, at->transport + 4, 2, segment.size() - at->transport);
    }
    mend_transport_checksum(segment, *at);
    segments.push_back(std::move(segment));
  }
  return segments;
}

}  // namespace

std::vector<Buffer> undo_offloads(Bytes frame, const Offloads& offloads) {
  if (frame.size() < ETHER_HDR_LEN) return {};
  std::vector<Buffer> frames;
  if (offloads.segment_bytes != 0) {
    frames = split(frame, offloads.segment_bytes);
  } else {
    frames.emplace_back(frame.begin(), frame.end());
    if (const auto& where = offloads.checksum) {
      if (where->start + where->offset + 2 > frame.size()) return {};
      finish_checksum(frames.front(), *where);
    }
  }
  if (offloads.tag) {
    for (Buffer& untagged : frames) {
      untagged.insert(untagged.begin() + kTypeOffset, kTagBytes, 0);
      set_field(untagged, kTypeOffset, kTagBytes, *offloads.tag);
    }
  }
  return frames;
}

}  // namespace nicasim::wire
