// Numbers of the pcap and pcapng file formats, shared by the readers and the writers.
#pragma once

#include <cstddef>
#include <cstdint>

namespace nicasim::trace {

enum class LinkType : std::uint16_t {
  kBsdLoopback = 0,
  kEthernet = 1,
  kRawIp = 101,
  kOpenBsdLoopback = 108,
  kLinuxCooked = 113,
  kIpv4 = 228,
  kIpv6 = 229,
  kLinuxCooked2 = 276,
};

// What tcpdump declares when it cuts nothing.
inline constexpr std::uint32_t kFullSnapLength = 262144;

namespace pcapng {

inline constexpr std::uint32_t kByteOrderMagic = 0x1a2b3c4d;

enum class Block : std::uint32_t {
  kInterface = 1,
  kObsoletePacket = 2,
  kSimplePacket = 3,
  kEnhancedPacket = 6,
  kSectionHeader = 0x0a0d0d0a,
};

// A block's type, and its length before and after the body.
inline constexpr std::size_t kBlockOverhead = 12;

// An option's code has a meaning only within its kind of block.
inline constexpr std::uint16_t kEndOfOptions = 0;
inline constexpr std::uint16_t kComment = 1;
inline constexpr std::uint16_t kSectionApplication = 4;
inline constexpr std::uint16_t kInterfaceName = 2;
inline constexpr std::uint16_t kInterfaceResolution = 9;
inline constexpr std::uint16_t kInterfaceFcsLength = 13;
inline constexpr std::uint16_t kInterfaceTimeOffset = 14;
inline constexpr std::uint16_t kPacketFlags = 2;
inline constexpr std::uint16_t kPacketId = 5;

constexpr std::size_t padded(std::size_t size) {
  return (size + 3) / 4 * 4;
}

}  // namespace pcapng
}  // namespace nicasim::trace
