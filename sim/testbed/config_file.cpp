#include "sim/testbed/config_file.h"

#include <fmt/core.h>
#include <net/if.h>

#include <algorithm>

#include "sim/testbed/toml_table.h"

namespace nicasim::testbed {
namespace {

constexpr std::int64_t kFormatVersion = 1;
constexpr std::size_t kLongestHostName = 63;
constexpr std::size_t kLongestInterfaceName = IFNAMSIZ - 1;

template <typename T>
T within(T value, T least, T most) {
  if (value >= least && value <= most) return value;
  throw std::invalid_argument(fmt::format("{} is not between {} and {}", value, least, most));
}

// Names become paths, waveform scopes and keys of stats.json.
std::string checked_name(const std::string& name, std::size_t longest) {
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '-' || c == '_';
  };
  if (name.size() <= longest && std::isalpha(static_cast<unsigned char>(name[0])) != 0 &&
      std::ranges::all_of(name, is_plain) && name != "lo" && name != "localhost") {
    return name;
  }
  throw std::invalid_argument(fmt::format(
      "'{}' is not a free name of up to {} letters, digits, '-' and '_' that starts with a letter",
      name, longest));
}

void read_delay(const TomlTable& table, std::string_view key, Time& delay) {
  table.text(key, [&](const std::string& text) { delay = checked_delay(text); });
}

void read_addresses(const TomlTable& table, InterfaceConfig& interface) {
  if (table.has("addresses")) interface.addresses.clear();
  table.each_text("addresses", [&](const std::string& text) {
    interface.addresses.push_back(InterfaceAddress::parse(text));
  });
}

void read_vlan(const TomlTable& table, HostConfig& host) {
  InterfaceConfig vlan;
  table.require("id", "100");
  table.integer("id", [&](std::int64_t id) {
    vlan.vlan = within<std::int64_t>(id, 1, 4094);
    vlan.name = fmt::format("{}.{}", host.interfaces.front().name, id);
    if (vlan.name.size() > kLongestInterfaceName) {
      throw std::invalid_argument(fmt::format("the interface name {} is too long", vlan.name));
    }
    if (std::ranges::count(host.interfaces, vlan.vlan, &InterfaceConfig::vlan) != 0) {
      throw std::invalid_argument(fmt::format("{} has VLAN {} already", host.name, id));
    }
  });
  read_addresses(table, vlan);
  host.interfaces.push_back(std::move(vlan));
}

void read_host(const TomlTable& table, HostConfig& host) {
  table.text("name",
             [&](const std::string& name) { host.name = checked_name(name, kLongestHostName); });
  table.text("fpga", [&](const std::string& kind) { host.has_fpga = parse_has_fpga(kind); });
  table.text("mac", [&](const std::string& text) {
    host.mac = wire::MacAddress::parse(text);
    if (host.mac.is_group() || host.mac == wire::MacAddress{}) {
      throw std::invalid_argument(text + " is not a unicast address");
    }
  });
  table.text("interface", [&](const std::string& name) {
    host.interfaces.front().name = checked_name(name, kLongestInterfaceName);
  });
  read_addresses(table, host.interfaces.front());
  table.each_table("vlan", {"id", "addresses"},
                   [&](const TomlTable& vlan) { read_vlan(vlan, host); });
}

void read_network(const TomlTable& table, fabric::LinkConfig& link) {
  table.integer("mtu", [&](std::int64_t mtu) { link.mtu = checked_mtu(mtu); });
  read_delay(table, "link_delay", link.latency);
  table.number("loss", [&](double loss) { link.loss = checked_loss(loss); });
}

void read_hca(const TomlTable& table, hca::Timing& timing) {
  read_delay(table, "doorbell", timing.doorbell);
  read_delay(table, "pcie_latency", timing.pcie_latency);
  read_delay(table, "per_packet", timing.per_packet);
  table.number("pcie_gbps", [&](double rate) { timing.pcie_gbps = within(rate, 0.001, 1e6); });
}

void read_fpga(const TomlTable& table, const std::filesystem::path& folder,
               fpga::FpgaConfig& fpga) {
  table.each_text("ikernels", [&](const std::string& name) {
    const bool is_path = name.find('/') != std::string::npos;
    fpga.ikernels.push_back(is_path ? (folder / name).string() : name);
  });
  table.boolean("skip_idle", [&](bool skip) { fpga.skip_idle = skip; });
}

}  // namespace

TestbedConfig read_testbed_file(const std::filesystem::path& path) {
  const toml::table root = parse_toml_file(path);
  // Before the other keys, which another version may name differently.
  if (const auto version = root["format_version"].value_exact<std::int64_t>();
      version && version != kFormatVersion) {
    throw std::invalid_argument(
        fmt::format("{}:{}: format_version: this nicasim reads version {}, not {}", path.string(),
                    root.at("format_version").source().begin.line, kFormatVersion, *version));
  }
  const TomlTable file(root, "", {"format_version", "seed", "network", "hca", "fpga", "host"});
  file.require("format_version", std::to_string(kFormatVersion));
  file.integer("format_version", [](std::int64_t /*checked above*/) {});

  TestbedConfig config;
  file.integer("seed", [&](std::int64_t seed) {
    config.network.seed = within<std::int64_t>(seed, 0, INT64_MAX);
  });
  file.table("network", {"mtu", "link_delay", "loss", "lids"}, [&](const TomlTable& table) {
    read_network(table, config.network);
    table.boolean("lids", [&](bool lids) { config.lids = lids; });
  });
  file.table("hca", {"doorbell", "pcie_latency", "pcie_gbps", "per_packet"},
             [&](const TomlTable& table) { read_hca(table, config.hca); });
  file.table("fpga", {"ikernels", "skip_idle"},
             [&](const TomlTable& table) { read_fpga(table, path.parent_path(), config.fpga); });

  std::int64_t hosts = 0;
  file.each_table("host", {"name", "fpga", "mac", "interface", "addresses", "vlan"},
                  [&](const TomlTable& table) {
                    config.resize(++hosts);
                    read_host(table, config.hosts.back());
                    config.check_hosts_are_distinct();
                  });
  return config;
}

}  // namespace nicasim::testbed
