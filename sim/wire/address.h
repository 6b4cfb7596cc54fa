#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <span>
#include <string>

namespace nicasim::wire {

struct MacAddress {
  std::array<std::uint8_t, 6> bytes{};

  // Reads "02:00:00:00:00:01". Throws std::invalid_argument.
  static MacAddress parse(const std::string& text);
  std::string to_string() const;
  bool is_group() const { return (bytes[0] & 1) != 0; }
  std::array<std::uint8_t, 8> eui64() const;
  auto operator<=>(const MacAddress&) const = default;  // NOLINT(modernize-use-nullptr)
};

// An IPv6 address, or an IPv4 address mapped into ::ffff:0:0/96. A RoCE v2 GID is exactly this.
struct IpAddress {
  std::array<std::uint8_t, 16> bytes{};

  // Reads either family. Throws std::invalid_argument.
  static IpAddress parse(const std::string& text);
  // From the 4 or 16 bytes of a header.
  static IpAddress from_bytes(std::span<const std::uint8_t> raw);
  static IpAddress link_local(const MacAddress& mac);

  std::string to_string() const;
  bool is_v4() const;
  bool is_multicast() const;
  // The 4 or 16 bytes of a header.
  std::span<const std::uint8_t> raw() const { return std::span(bytes).last(is_v4() ? 4 : 16); }
  MacAddress multicast_mac() const;
  auto operator<=>(const IpAddress&) const = default;  // NOLINT(modernize-use-nullptr)
};

}  // namespace nicasim::wire
