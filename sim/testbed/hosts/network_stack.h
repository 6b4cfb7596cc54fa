#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "driver/abi/unique_fd.h"
#include "sim/core/counters.h"
#include "sim/testbed/config.h"
#include "sim/testbed/hosts/netlink.h"

namespace nicasim::testbed {

struct Tap {
  UniqueFd fd;  // non-blocking; the interface lives as long as this does
  unsigned index = 0;
  std::optional<std::uint16_t> vlan;
};

// The kernel's side of a host's network. Each VLAN is a TAP device of its own, whose tags the
// simulator adds and removes, so the kernel needs no 802.1Q module.
class NetworkStack {
 public:
  // Sets up the calling thread's network namespace, which must be new.
  NetworkStack(const TestbedConfig& testbed, const HostConfig& host);

  // In the order of HostConfig::interfaces.
  const std::vector<Tap>& taps() const { return taps_; }

  // The MAC address of the destination or its gateway. Has the kernel find it, or confirm it.
  std::optional<wire::MacAddress> next_hop(std::optional<std::uint16_t> vlan,
                                           const wire::IpAddress& destination);

  // Frames that found a TAP's queue full.
  std::uint64_t transmit_drops();
  // The stack's own account of UDP, for IPv4 and IPv6 together.
  Counters udp_counters() const;

 private:
  void add_interface(const TestbedConfig& testbed, const HostConfig& host,
                     const InterfaceConfig& interface);

  Netlink netlink_;
  std::vector<Tap> taps_;
  UniqueFd ipv4_statistics_;
  UniqueFd ipv6_statistics_;  // empty on a kernel without IPv6
};

// The device that makes TAP interfaces. An error says how to mend the machine.
UniqueFd open_tun();

}  // namespace nicasim::testbed
