#include "sim/kit/traffic.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "sim/core/frame.h"

namespace nicasim::kit {
namespace {

constexpr std::uint64_t kMacMask = 0xffff'ffff'ffff;
constexpr std::uint16_t kDontFragment = 0x4000;
constexpr std::uint16_t kMoreFragments = 0x2000;

enum class Flaw {
  kEtherType,
  kTwoTags,
  kVersion,
  kHeaderWords,
  kOptions,
  kIpChecksum,
  kFirstFragment,
  kLaterFragment,
  kProtocol,
  kIpLength,
  kUdpLength,
  kBothLengths,
  kImpossibleLengths,
  kRoce,
  kBitError,
  kCount
};

}  // namespace

void Random::fill(std::span<std::uint8_t> bytes) {
  for (std::size_t i = 0; i < bytes.size(); i += sizeof(std::uint64_t)) {
    const std::uint64_t value = bits();
    std::memcpy(&bytes[i], &value, std::min(sizeof value, bytes.size() - i));
  }
}

Bytes Random::bytes(std::size_t size) {
  Bytes result(size);
  fill(result);
  return result;
}

Datagram Traffic::datagram(std::uint16_t port, std::size_t payload_bytes) {
  // An echo swaps the ports, and must not hit RoCE's by chance.
  const auto source_port = static_cast<std::uint16_t>(between(kRocePort + 1, 0xffff));
  return {.source = {bits() & kMacMask, word(), source_port},
          .destination = {bits() & kMacMask, word(), port},
          .ip_id = static_cast<std::uint16_t>(word()),
          .payload = bytes(payload_bytes)};
}

Bytes Traffic::plain_frame(std::uint16_t port, std::size_t frame_bytes) {
  return encode(datagram(port, frame_bytes - kHeaderBytes));
}

// Tagged or not, with the payload that fills what the headers and `other_bytes` leave.
Datagram Traffic::fitted(std::uint16_t port, std::size_t frame_bytes, std::size_t other_bytes) {
  const std::size_t room = frame_bytes - std::min(frame_bytes, kHeaderBytes + other_bytes);
  const bool tagged = (room >= kTagBytes || frame_bytes < kHeaderBytes) && one_in(3);
  Datagram result = datagram(port, room - (tagged ? std::min(room, kTagBytes) : 0));
  if (tagged) result.tag = word();
  return result;
}

Bytes Traffic::sound_frame(std::uint16_t port, std::size_t frame_bytes) {
  Quirks quirks{.tos = static_cast<std::uint8_t>(word()),
                .fragment = one_in(2) ? kDontFragment : std::uint16_t{0},
                .ttl = static_cast<std::uint8_t>(word())};
  if (one_in(8)) quirks.udp_checksum = 0;
  if (one_in(8))
    quirks.trailer = bytes(std::min<std::size_t>(below(200), frame_bytes - kHeaderBytes));

  Datagram sound = fitted(port, frame_bytes, quirks.trailer.size());
  // All ones make the most carries in a checksum.
  if (one_in(16)) std::fill(sound.payload.begin(), sound.payload.end(), 0xff);
  if (one_in(16) && sound.payload.size() >= 2) sound = with_checksum_zero(sound);
  return encode(sound, quirks);
}

Bytes Traffic::flawed_frame(std::uint16_t port, std::size_t frame_bytes) {
  const auto flaw = static_cast<Flaw>(below(static_cast<std::size_t>(Flaw::kCount)));
  Quirks quirks;
  if (flaw == Flaw::kOptions) quirks.options = bytes(4 * between(1, 10));
  Datagram flawed = fitted(port, frame_bytes, quirks.options.size());
  const std::size_t udp_length = kUdpBytes + flawed.payload.size();
  const auto one_bit = [&](unsigned width) { return 1U << below(width); };
  const auto claim = [&](std::size_t length) {
    quirks.ip_length = kIpBytes + length;
    quirks.udp_length = length;
    quirks.udp_checksum = 0;
  };

  switch (flaw) {
    case Flaw::kEtherType:
      quirks.ethertype = std::array{0x0806U, 0x86ddU, 0x88a8U, 0x0800 ^ one_bit(16)}[below(4)];
      break;
    case Flaw::kTwoTags:
      flawed.tag = word();
      quirks.ethertype = kEtherTypeVlan;
      break;
    case Flaw::kVersion:
      quirks.version ^= one_bit(4);
      break;
    case Flaw::kHeaderWords:
      quirks.header_words = below(5);
      break;
    case Flaw::kIpChecksum:
      quirks.ip_checksum_error = one_bit(16);
      break;
    case Flaw::kFirstFragment:
      quirks.fragment = kMoreFragments;
      break;
    case Flaw::kLaterFragment:
      quirks.fragment = one_bit(13);
      break;
    case Flaw::kProtocol:
      quirks.protocol ^= one_bit(8);
      break;
    case Flaw::kIpLength:
      quirks.ip_length = (kIpBytes + udp_length) ^ one_bit(16);
      break;
    case Flaw::kUdpLength:
      quirks.udp_length = udp_length ^ one_bit(16);
      break;
    case Flaw::kBothLengths:
      claim(udp_length + (one_in(2) ? 1 : one_bit(15)));
      break;
    case Flaw::kImpossibleLengths:
      // Less than the headers, or so much that adding the headers wraps 16 bits.
      claim(one_in(2) ? below(kUdpBytes) : 0xffff - below(2 * kHeaderBytes));
      break;
    case Flaw::kRoce:
      flawed.destination.port = kRocePort;
      break;
    default:
      break;
  }

  Bytes frame = encode(flawed, quirks);
  if (flaw == Flaw::kBitError) {
    // In the payload, or in the checksum that comes just before it.
    frame[frame.size() - 1 - below(flawed.payload.size() + 2)] ^= one_bit(8);
  }
  frame.resize(frame_bytes);
  return frame;
}

std::size_t Traffic::frame_size() {
  return between(kHeaderBytes, one_in(64) ? kMaxFrameBytes : one_in(8) ? 1514 : 200);
}

}  // namespace nicasim::kit
