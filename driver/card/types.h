#pragma once

#include <array>
#include <cstdint>

namespace nicasim::card {

using Uuid = std::array<std::uint8_t, 16>;  // in textual order
using MacAddress = std::array<std::uint8_t, 6>;
using InstanceId = std::uint32_t;  // 64 times the slot, plus the instance's number within it
using RingId = std::uint32_t;

// The host's end of a flow, in host byte order: the destination inbound, the source outbound.
struct Endpoint {
  std::uint32_t address = 0;
  std::uint16_t port = 0;

  std::uint64_t key() const { return std::uint64_t{address} << 16 | port; }
};

// Which parts of an Endpoint select a flow. The hardware has one choice for all flows.
enum class Steering { kAddressAndPort, kPort, kAllUdp };

// kOriginal is a NICA card, without what docs/registers.md marks as added.
enum class RegisterMap { kOriginal, kExtended };

struct FlowIds {
  std::uint32_t h2n = 0;
  std::uint32_t n2h = 0;
};

struct RingDestination {
  MacAddress mac{};
  std::uint32_t address = 0;  // IPv4, in host byte order
  std::uint32_t qp_number = 0;
};

}  // namespace nicasim::card
