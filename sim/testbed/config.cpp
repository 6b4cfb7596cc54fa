#include "sim/testbed/config.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <map>
#include <stdexcept>

#include "sim/fabric/interface.h"

namespace nicasim::testbed {
namespace {

constexpr std::int64_t kMaxHosts = 2;
constexpr std::int64_t kMinMtu = 340;  // RoCE's least payload, 256 bytes, with every header
constexpr std::int64_t kMaxMtu = 9000;
constexpr Time kMaxDelay = std::chrono::seconds(10);
constexpr const char* kNoRoomForNic =
    "there is no switch, so a NIC has one host at the other end of its cable, and nothing else";

}  // namespace

InterfaceAddress InterfaceAddress::parse(const std::string& text) {
  const std::size_t slash = text.find('/');
  const auto address = wire::IpAddress::parse(text.substr(0, slash));
  if (address.is_multicast()) {
    throw std::invalid_argument(fmt::format("'{}' is a multicast address", text));
  }
  std::uint8_t length = address.is_v4() ? 24 : 64;
  if (slash != std::string::npos) {
    const char* const end = text.data() + text.size();
    const auto [rest, error] = std::from_chars(text.data() + slash + 1, end, length);
    const std::size_t longest = address.raw().size() * 8;
    if (error != std::errc{} || rest != end || length > longest) {
      throw std::invalid_argument(
          fmt::format("the prefix length of '{}' is not between 0 and {}", text, longest));
    }
  }
  return {address, length};
}

HostConfig HostConfig::numbered(std::size_t n) {
  const InterfaceConfig interface {
    .name = "eth0", .addresses = {
      InterfaceAddress::parse(fmt::format("192.0.2.{}", n + 1)),
      InterfaceAddress::parse(fmt::format("2001:db8::{}", n + 1))
    }
  };
  return {.name = fmt::format("h{}", n),
          .mac = {{0x02, 0, 0, 0, 0, static_cast<std::uint8_t>(n + 1)}},
          .interfaces = {interface}};
}

std::vector<InterfaceAddress> HostConfig::addresses_of(const InterfaceConfig& interface) const {
  std::vector<InterfaceAddress> all{{wire::IpAddress::link_local(mac), 64}};
  all.insert(all.end(), interface.addresses.begin(), interface.addresses.end());
  return all;
}

void TestbedConfig::resize(std::int64_t host_count) {
  if (host_count < 1) throw std::invalid_argument("a testbed needs at least one host");
  if (!nics.empty() && host_count >= kMaxHosts) throw std::invalid_argument(kNoRoomForNic);
  if (host_count > kMaxHosts) {
    throw std::invalid_argument(fmt::format(
        "{} hosts need a switch, which is not modelled: a testbed is one host, or two on a link",
        host_count));
  }
  const auto count = static_cast<std::size_t>(host_count);
  while (hosts.size() < count) hosts.push_back(HostConfig::numbered(hosts.size()));
  hosts.resize(count);
}

NicEndpoint& TestbedConfig::add_nic() {
  const std::size_t number = endpoints().size();
  if (number >= kMaxHosts) throw std::invalid_argument(kNoRoomForNic);
  NicEndpoint& added = nics.emplace_back(NicEndpoint{HostConfig::numbered(number)});
  added.identity.name = "nic";
  return added;
}

void TestbedConfig::set_uplink(const std::string& interface) {
  if (!nics.empty()) throw std::invalid_argument(kNoRoomForNic);
  if (hosts.size() != 1) {
    throw std::invalid_argument("there is no switch, so only one host can have it: pass --hosts 1");
  }
  if (!namespaces) {
    throw std::invalid_argument("a host without namespaces has no network stack to answer ARP");
  }
  if (!fpga.skip_idle) {
    throw std::invalid_argument("idle time follows the wall clock, and --no-skip cannot keep up");
  }
  network.mtu = checked_mtu(std::min(network.mtu, fabric::mtu_of_interface(interface)));
  uplink = interface;
}

std::size_t TestbedConfig::index_of(std::string_view host) const {
  std::string names;
  for (std::size_t index = 0; index < hosts.size(); ++index) {
    if (hosts[index].name == host) return index;
    names += (index == 0 ? "" : ", ") + hosts[index].name;
  }
  throw std::invalid_argument(
      fmt::format("there is no host '{}'; this testbed has {}", host, names));
}

std::vector<std::reference_wrapper<const HostConfig>> TestbedConfig::endpoints() const {
  std::vector<std::reference_wrapper<const HostConfig>> all(hosts.begin(), hosts.end());
  for (const NicEndpoint& nic : nics) all.emplace_back(nic.identity);
  return all;
}

std::vector<std::string_view> TestbedConfig::endpoint_names() const {
  std::vector<std::string_view> names;
  for (const HostConfig& endpoint : endpoints()) names.emplace_back(endpoint.name);
  return names;
}

std::string_view TestbedConfig::far_end_of(std::string_view endpoint) const {
  for (const std::string_view other : endpoint_names()) {
    if (other != endpoint) return other;
  }
  return {};
}

std::vector<fabric::FaultRule> TestbedConfig::faults_between(std::string_view from,
                                                             std::string_view to) const {
  std::vector<fabric::FaultRule> rules = faults;
  std::erase_if(rules, [&](const fabric::FaultRule& rule) {
    return (!rule.from.empty() && rule.from != from) || (!rule.to.empty() && rule.to != to);
  });
  return rules;
}

fabric::LinkConfig TestbedConfig::network_link(std::size_t number) const {
  fabric::LinkConfig link = network;
  link.seed ^= number * 0x9e3779b97f4a7c15;
  return link;
}

std::vector<Neighbour> TestbedConfig::neighbours_of(const HostConfig& host) const {
  std::vector<Neighbour> neighbours;
  for (const HostConfig& other : endpoints()) {
    if (other.name == host.name) continue;
    for (const InterfaceConfig& interface : other.interfaces) {
      for (const InterfaceAddress& entry : other.addresses_of(interface)) {
        neighbours.push_back({interface.vlan, entry.address, other.mac});
      }
    }
  }
  return neighbours;
}

void TestbedConfig::check_hosts_are_distinct() const {
  std::map<std::string, std::string> owners;
  for (const HostConfig& host : endpoints()) {
    const auto claim = [&](const std::string& thing) {
      const auto [owner, is_new] = owners.emplace(thing, host.name);
      if (is_new) return;
      throw std::invalid_argument(
          fmt::format("{} is used twice, by {} and by {}", thing, owner->second, host.name));
    };
    claim("the name " + host.name);
    claim("the MAC address " + host.mac.to_string());
    for (const InterfaceConfig& interface : host.interfaces) {
      for (const InterfaceAddress& entry : interface.addresses) {
        claim("the address " + entry.address.to_string());
      }
    }
  }
}

void TestbedConfig::plan_flows() {
  std::vector<traffic::Host> ends;
  for (const HostConfig& host : hosts) {
    traffic::Host& end = ends.emplace_back(traffic::Host{host.name});
    for (const InterfaceAddress& entry : host.addresses_of(host.interfaces.front())) {
      end.addresses.push_back(entry.address);
    }
  }
  flows = traffic::plan_flows(traffic, ends, network.seed);
}

wire::IpAddress loopback_alias(std::size_t n) {
  return wire::IpAddress::parse(fmt::format("127.0.2.{}", n + 1));
}

std::size_t checked_mtu(std::int64_t mtu) {
  if (mtu >= kMinMtu && mtu <= kMaxMtu) return mtu;
  throw std::invalid_argument(fmt::format("{} is not between {} and {}", mtu, kMinMtu, kMaxMtu));
}

double checked_loss(double probability) {
  if (probability >= 0 && probability <= 1) return probability;
  throw std::invalid_argument(
      fmt::format("{} is not a probability between 0 and 1 (1% is 0.01)", probability));
}

Time checked_delay(std::string_view text) {
  const Time delay = parse_time(text);
  if (delay <= kMaxDelay) return delay;
  throw std::invalid_argument(fmt::format("{} is longer than {}", text, format_time(kMaxDelay)));
}

bool parse_simulated_clock(std::string_view text) {
  if (text == "wall" || text == "sim") return text == "sim";
  throw std::invalid_argument(fmt::format("'{}' is neither wall nor sim", text));
}

bool parse_has_fpga(std::string_view text) {
  if (text == "rtl" || text == "none") return text == "rtl";
  throw std::invalid_argument(fmt::format("'{}' is neither rtl nor none", text));
}

}  // namespace nicasim::testbed
