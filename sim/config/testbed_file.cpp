#include "sim/config/testbed_file.h"

#include <fmt/core.h>

#include <algorithm>
#include <sstream>

#include "sim/config/fault_file.h"
#include "sim/config/nic_file.h"
#include "sim/config/sections.h"
#include "sim/config/switch_file.h"
#include "sim/config/toml_table.h"
#include "sim/config/traffic_file.h"

namespace nicasim::testbed {
namespace {

constexpr std::int64_t kFormatVersion = 1;

TomlTable::Schema make_schema() {
  TomlTable::Schema schema;
  for (const Section& section : sections()) {
    std::vector<std::string_view>& keys = schema[std::string(section.key)];
    keys = section.signals;
    for (const param::Parameter& own : own_parameters(section)) keys.push_back(own.name());
    for (const param::Parameter& other : borrowed_parameters(section)) keys.push_back(other.name());
    if (section.key.empty()) continue;
    // A section is a key of the one that holds it.
    std::vector<std::string_view>& outer = schema[std::string(section.section())];
    if (std::ranges::count(outer, section.name()) == 0) outer.push_back(section.name());
  }
  return schema;
}

void read_vlan(const TomlTable& table, HostConfig& host) {
  InterfaceConfig vlan;
  table.require("id", "100");
  table.read("host.vlan", vlan);
  vlan.name = fmt::format("{}.{}", host.interfaces.front().name, vlan.vlan.value());
  if (vlan.name.size() > kLongestInterfaceName) {
    table.refuse("id", fmt::format("the interface name {} is too long", vlan.name));
  }
  if (std::ranges::count(host.interfaces, vlan.vlan, &InterfaceConfig::vlan) != 0) {
    table.refuse("id", fmt::format("{} has VLAN {} already", host.name, vlan.vlan.value()));
  }
  host.interfaces.push_back(std::move(vlan));
}

// For a [[nic]] too, which may have only some of a host's keys.
void read_endpoint(const TomlTable& table, const TestbedConfig& config, HostConfig& host) {
  table.read("host", host);
  table.text("switch", [&](const std::string& name) { config.check_switch(name); });
  // The untagged interface has its name from the host's keys, and addresses as a VLAN does.
  for (const char* section : {"host", "host.vlan"}) table.read(section, host.interfaces.front());
  table.each_table("vlan", [&](const TomlTable& vlan) { read_vlan(vlan, host); });
}

// `known` counts the hosts that the file has given so far.
void read_hosts(const TomlTable& table, TestbedConfig& config, std::int64_t& known) {
  std::int64_t count = 1;
  table.integer(
      "count", [&](std::int64_t many) { count = param::within<std::int64_t>(many, 1, kMaxHosts); });
  for (const char* key : {"name", "mac", "addresses", "vlan"}) {
    if (count > 1) table.refuse(key, "the hosts of a section with a count are numbered");
  }
  config.resize(known + count);
  for (; count > 0; --count) read_endpoint(table, config, config.hosts[known++]);
  config.check_hosts_are_distinct();
}

// The top of the file, and the sections that appear once.
void read_settings(const TomlTable& file, TestbedConfig& config) {
  file.read("", config);
  config.seeded = file.has("seed");
  for (const Section& section : sections()) {
    if (section.repeats || section.key.empty() || !section.section().empty()) continue;
    file.table(section.key, [&](const TomlTable& table) { table.read(section.key, config); });
  }
  file.table("fpga", [](const TomlTable& table) { table.refuse_empty_list("ikernels"); });
}

}  // namespace

TestbedConfig read_testbed_file(const std::filesystem::path& path, bool nic_given,
                                std::optional<std::int64_t> host_count) {
  const toml::table root = parse_toml_file(path);
  // Before the other keys, which another version may name differently.
  if (const auto version = root["format_version"].value_exact<std::int64_t>();
      version && version != kFormatVersion) {
    throw std::invalid_argument(
        fmt::format("{}:{}: format_version: this nicasim reads version {}, not {}", path.string(),
                    root.at("format_version").source().begin.line, kFormatVersion, *version));
  }
  const TomlTable::Schema schema = make_schema();
  const TomlTable file(root, schema);
  file.require("format_version", std::to_string(kFormatVersion));
  file.integer("format_version", [](std::int64_t /*checked above*/) {});

  TestbedConfig config;
  config.file_contents = (std::ostringstream() << root).str();
  read_settings(file, config);
  read_switches(file, config);

  std::int64_t hosts = 0;
  file.each_table("host", [&](const TomlTable& table) { read_hosts(table, config, hosts); });
  if (hosts == 0 && (nic_given || file.has("nic"))) config.resize(1);
  if (host_count) config.resize(*host_count);
  file.each_table("nic", [&](const TomlTable& table) {
    if (!nic_given) table.require("design", R"("top.sv")");
    NicEndpoint& nic = config.add_nic();
    read_endpoint(table, config, nic.identity);
    read_nic(table, nic.device);
    config.check_hosts_are_distinct();
  });
  if (nic_given && config.nics.empty()) config.add_nic();
  file.each_table("fault", [&](const TomlTable& table) { read_fault(table, config); });
  read_traffic(file, config);
  return config;
}

}  // namespace nicasim::testbed
