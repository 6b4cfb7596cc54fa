#include "sim/models/cm/socket_address.h"

#include <fmt/core.h>
#include <infiniband/ib.h>
#include <netinet/in.h>

#include <algorithm>
#include <bit>
#include <cstring>

#include "sim/models/cm/refusal.h"

namespace nicasim::cm {
namespace {

template <typename Raw>
Raw load(const void* address, std::size_t size) {
  require(size == sizeof(Raw), "the address has the wrong size for its family");
  Raw raw;
  std::memcpy(&raw, address, sizeof raw);
  return raw;
}

template <typename Raw>
std::uint16_t put(const Raw& raw, void* storage) {
  std::memcpy(storage, &raw, sizeof raw);
  return sizeof raw;
}

template <typename Raw>
wire::IpAddress ip_in(const Raw& raw) {
  return wire::IpAddress::from_bytes(std::bit_cast<Blob<sizeof raw>>(raw));
}

}  // namespace

SocketAddress SocketAddress::parse(const void* address, std::size_t size) {
  switch (load<sa_family_t>(address, sizeof(sa_family_t))) {
    case AF_INET: {
      const auto raw = load<sockaddr_in>(address, size);
      return {AF_INET, ip_in(raw.sin_addr), ntohs(raw.sin_port)};
    }
    case AF_INET6: {
      const auto raw = load<sockaddr_in6>(address, size);
      return {AF_INET6, ip_in(raw.sin6_addr), ntohs(raw.sin6_port), raw.sin6_scope_id};
    }
    case AF_IB: {
      const auto raw = load<sockaddr_ib>(address, size);
      const std::uint64_t service = be64toh(raw.sib_sid & raw.sib_sid_mask);
      require(service >> 32 == 0, "the service id is not one of rdma_cm's");
      return {AF_IB, ip_in(raw.sib_addr), static_cast<std::uint16_t>(service),
              static_cast<std::uint32_t>(raw.sib_scope_id),
              static_cast<std::uint16_t>(service >> 16)};
    }
    default:
      throw Refusal{EAFNOSUPPORT, "the address is not AF_INET, AF_INET6 or AF_IB"};
  }
}

SocketAddress SocketAddress::wildcard(int family) {
  return {family, family == AF_INET ? ip_in(in_addr{}) : wire::IpAddress{}};
}

std::uint16_t SocketAddress::store(void* storage) const {
  switch (family) {
    case AF_INET:
      return put(sockaddr_in{AF_INET, htons(port), load<in_addr>(ip.raw().data(), ip.raw().size())},
                 storage);
    case AF_INET6:
      return put(sockaddr_in6{AF_INET6, htons(port), 0, std::bit_cast<in6_addr>(ip), interface},
                 storage);
    case AF_IB:
      return put(sockaddr_ib{.sib_family = AF_IB,
                             .sib_pkey = 0xffff,
                             .sib_addr = std::bit_cast<ib_addr>(ip),
                             .sib_sid = htobe64(service()),
                             .sib_sid_mask = ~std::uint64_t{0},
                             .sib_scope_id = interface},
                 storage);
    default:
      return 0;
  }
}

bool SocketAddress::is_wildcard() const {
  return std::ranges::all_of(ip.raw(), [](std::uint8_t byte) { return byte == 0; });
}

bool SocketAddress::is_loopback() const {
  return ip.is_v4() ? ip.raw()[0] == IN_LOOPBACKNET : ip == ip_in(in6addr_loopback);
}

bool SocketAddress::is_link_local() const {
  return ip.bytes[0] == 0xfe && (ip.bytes[1] & 0xc0) == 0x80;
}

std::string SocketAddress::to_string() const {
  return fmt::format("{} port {}", ip.to_string(), port);
}

// A version of 0, the IP version, the source port, and two addresses that end 16-byte fields.
std::optional<IpHeader> IpHeader::parse(wire::Bytes private_data) {
  wire::ByteReader reader(private_data);
  const auto version = reader.number(1);
  const auto ip_version = reader.number(1) >> 4;
  const auto port = static_cast<std::uint16_t>(reader.number(2));
  if (version != 0 || (ip_version != 4 && ip_version != 6) || private_data.size() < kBytes) {
    return {};
  }
  const int family = ip_version == 4 ? AF_INET : AF_INET6;
  const auto next_address = [&] {
    return wire::IpAddress::from_bytes(reader.take(16).last(family == AF_INET ? 4 : 16));
  };
  return IpHeader{{family, next_address(), port}, {family, next_address()}};
}

std::vector<std::uint8_t> IpHeader::encode() const {
  std::vector<std::uint8_t> bytes;
  wire::ByteWriter writer(bytes);
  writer.number(1, 0);
  writer.number(1, destination.ip.is_v4() ? 0x40 : 0x60);
  writer.number(2, source.port);
  for (const wire::Bytes address : {source.ip.raw(), destination.ip.raw()}) {
    bytes.resize(bytes.size() + 16 - address.size());
    writer.put(address);
  }
  return bytes;
}

}  // namespace nicasim::cm
