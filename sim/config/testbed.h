// The description of a testbed: its hosts, their cards and the network between them.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sim/config/adapter.h"
#include "sim/config/dcqcn.h"
#include "sim/config/fault.h"
#include "sim/config/fpga.h"
#include "sim/config/instruments.h"
#include "sim/config/link.h"
#include "sim/config/nic.h"
#include "sim/config/patterns.h"
#include "sim/config/switch.h"
#include "sim/core/module_spec.h"
#include "sim/wire/address.h"

namespace nicasim::testbed {

inline constexpr std::int64_t kMaxHosts = 1024;
inline constexpr const char* kUplinkName = "uplink";

struct InterfaceAddress {
  wire::IpAddress address;
  std::uint8_t prefix_length = 0;

  // Reads "192.0.2.1/24". Without a prefix length, 24 for IPv4 and 64 for IPv6.
  static InterfaceAddress parse(const std::string& text);
};

struct InterfaceConfig {
  std::string name;
  std::optional<std::uint16_t> vlan;
  std::vector<InterfaceAddress> addresses;  // besides the link-local one
};

struct HostConfig {
  std::string name;
  wire::MacAddress mac;
  std::vector<InterfaceConfig> interfaces;  // the untagged one, then its VLANs
  bool has_fpga = true;
  std::string switch_name;               // need not be given if there is only one
  std::optional<std::size_t> mtu;        // the network's, if not given
  std::optional<std::uint64_t> memlock;  // the bytes that one process may register

  // Host n as it is when nothing else is said.
  static HostConfig numbered(std::size_t n);

  // The link-local address, then the configured ones: the order of the GID table.
  std::vector<InterfaceAddress> addresses_of(const InterfaceConfig& interface) const;
};

// A user's design on the network.
struct NicEndpoint {
  HostConfig identity;  // the name and addresses by which the hosts know it
  nic::NicConfig device;
};

struct NamedSwitch {
  std::string name;
  fabric::SwitchConfig settings;
  std::vector<std::string> links;  // to other switches
  std::optional<std::uint64_t> link_gbps;
  std::optional<Time> link_delay;
};

struct Neighbour {
  std::optional<std::uint16_t> vlan;
  wire::IpAddress address;
  wire::MacAddress mac;
};

struct TestbedConfig {
  std::vector<HostConfig> hosts{HostConfig::numbered(0), HostConfig::numbered(1)};
  std::vector<NicEndpoint> nics;
  std::vector<ModuleSpec> modules;
  fabric::LinkConfig network;      // its seed is the whole run's
  fabric::SwitchConfig switching;  // of a switch that has no settings of its own
  bool wants_switch = false;       // even where a cable would do
  std::vector<NamedSwitch> switches;
  std::vector<fabric::FaultRule> faults;
  hca::Timing hca;
  hca::DcqcnConfig dcqcn;
  std::vector<traffic::Pattern> traffic;
  std::vector<traffic::Flow> flows;  // what plan_flows() makes of `traffic`
  fpga::FpgaConfig fpga;
  std::string file_contents;  // in a standard form, for telling whether two files agree
  bool seeded = false;        // the user chose the seed
  bool namespaces = true;
  bool simulated_clock = false;       // what programs see
  bool lids = false;                  // host n has LID n + 1
  std::optional<std::string> uplink;  // a real interface

  // Drops hosts from the end, or adds numbered ones.
  void resize(std::int64_t host_count);
  // It takes the addresses that the next host would have.
  NicEndpoint& add_nic();
  NamedSwitch& add_switch();
  // Those that were named, or else one if that is wanted or a cable is not enough.
  std::vector<NamedSwitch> switches_in_use() const;
  std::string checked_switch(const std::string& name) const;
  // Also lowers the MTU to the interface's.
  void set_uplink(const std::string& interface, std::size_t its_mtu);
  std::size_t index_of(std::string_view host) const;
  // The hosts, then the NICs.
  std::vector<std::reference_wrapper<const HostConfig>> endpoints() const;
  // Those of the endpoints, then those of the switches in use.
  std::vector<std::string> place_names() const;
  // Each wire and each switch has a number, which gives it random numbers of its own.
  std::uint64_t seed_of_stream(std::uint64_t number) const;
  void set_seed(std::uint64_t seed);
  // Throws if the host's is larger than the links can carry.
  std::size_t mtu_of(const HostConfig& host) const;
  // Every address of every other endpoint.
  std::vector<Neighbour> neighbours_of(const HostConfig& host) const;
  void check_hosts_are_distinct() const;
  // Once the hosts and the seed are final.
  void plan_flows();
  bool has_traffic() const { return !traffic.empty(); }
};

// What stands for host n and its addresses when there are no namespaces.
wire::IpAddress loopback_alias(std::size_t n);

// What a run writes besides its commands' output.
struct Outputs {
  std::optional<std::filesystem::path> directory;
  replay::InstrumentOptions instruments;
  bool pcap = false;
  bool timeline = false;
};

// Checks shared by the command line and the testbed file. These, and the members above, throw
// std::invalid_argument.
std::size_t checked_mtu(std::int64_t mtu);
Time checked_delay(std::string_view text);
bool parse_has_fpga(std::string_view text);
bool parse_simulated_clock(std::string_view text);

}  // namespace nicasim::testbed
