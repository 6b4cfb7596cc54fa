#include "sim/config/testbed_file.h"

#include <fmt/core.h>
#include <net/if.h>

#include <algorithm>
#include <sstream>

#include "hw/registers.h"
#include "sim/config/fault_file.h"
#include "sim/config/file_values.h"
#include "sim/config/nic_file.h"
#include "sim/config/switch_file.h"
#include "sim/config/toml_table.h"
#include "sim/config/traffic_file.h"
#include "sim/core/nearest.h"

namespace nicasim::testbed {
namespace {

constexpr std::int64_t kFormatVersion = 1;
constexpr std::size_t kLongestInterfaceName = IFNAMSIZ - 1;
// Within a gateway's timeout, so that a register may wait for memory.
constexpr Time kLongestDramLatency = std::chrono::microseconds(10);

const std::vector<std::string_view> kStreamSignals{"tdata",  "tkeep",  "tlast",
                                                   "tvalid", "tready", "tuser"};
const TomlTable::Schema kSchema{
    {"",
     {"format_version", "seed", "clock", "network", "switching", "switch", "hca", "fpga", "host",
      "nic", "fault"}},
    {"network", {"mtu", "link_delay", "loss", "lids"}},
    {"switching", switching_keys()},
    {"switch", switch_keys()},
    {"hca", {"doorbell", "pcie_latency", "pcie_gbps", "per_packet"}},
    {"fpga", {"ikernels", "skip_idle", "dram_latency", "dram_gbps"}},
    {"host",
     {"name", "count", "switch", "fpga", "mac", "interface", "addresses", "vlan", "mtu",
      "memlock"}},
    {"host.vlan", {"id", "addresses"}},
    {"nic",
     {"design", "top", "sources", "folders", "parameters", "name", "switch", "mac", "addresses",
      "clock_mhz", "stall", "clock", "reset_high", "reset_low", "rx", "tx", "registers", "idle",
      "inputs"}},
    {"nic.rx", kStreamSignals},
    {"nic.tx", kStreamSignals},
    {"nic.registers",
     {"awaddr", "awvalid", "awready", "wdata", "wstrb", "wvalid", "wready", "bresp", "bvalid",
      "bready", "araddr", "arvalid", "arready", "rdata", "rresp", "rvalid", "rready"}},
    {"fault",
     {"name", "action", "from", "to", "protocol", "port", "qp", "opcode", "psn", "nth", "every",
      "probability", "limit", "delay", "overtaken_by", "offset"}},
};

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

void read_memlock(const TomlTable& table, HostConfig& host) {
  bool unlimited = false;
  if (table.has_text("memlock")) {
    table.text("memlock", [&](const std::string& text) { unlimited = text == "unlimited"; });
  }
  if (!unlimited) read_size(table, "memlock", [&](std::uint64_t bytes) { host.memlock = bytes; });
}

void read_endpoint(const TomlTable& table, const TestbedConfig& config, HostConfig& host) {
  table.text("switch", [&](const auto& name) { host.switch_name = config.checked_switch(name); });
  table.text("name",
             [&](const std::string& name) { host.name = checked_name(name, kLongestHostName); });
  table.choice("fpga", {"rtl", "none"}, [&](std::size_t index) { host.has_fpga = index == 0; });
  table.text("mac", [&](const std::string& text) {
    host.mac = wire::MacAddress::parse(text);
    if (host.mac.is_group() || host.mac == wire::MacAddress{}) {
      throw std::invalid_argument(text + " is not a unicast address");
    }
  });
  table.text("interface", [&](const std::string& name) {
    host.interfaces.front().name = checked_name(name, kLongestInterfaceName);
  });
  table.integer("mtu", [&](std::int64_t mtu) { host.mtu = checked_mtu(mtu); });
  read_memlock(table, host);
  read_addresses(table, host.interfaces.front());
  table.each_table("vlan", [&](const TomlTable& vlan) { read_vlan(vlan, host); });
}

// `known` counts the hosts that the file has given so far.
void read_hosts(const TomlTable& table, TestbedConfig& config, std::int64_t& known) {
  std::int64_t count = 1;
  table.integer("count",
                [&](std::int64_t many) { count = within<std::int64_t>(many, 1, kMaxHosts); });
  for (const char* key : {"name", "mac", "addresses", "vlan"}) {
    if (count > 1) table.refuse(key, "the hosts of a section with a count are numbered");
  }
  config.resize(known + count);
  for (; count > 0; --count) read_endpoint(table, config, config.hosts[known++]);
  config.check_hosts_are_distinct();
}

void read_network(const TomlTable& table, fabric::LinkConfig& link) {
  table.integer("mtu", [&](std::int64_t mtu) { link.mtu = checked_mtu(mtu); });
  read_delay(table, "link_delay", link.latency);
  read_probability(table, "loss", link.loss);
}

void read_hca(const TomlTable& table, hca::Timing& timing) {
  read_delay(table, "doorbell", timing.doorbell);
  read_delay(table, "pcie_latency", timing.pcie_latency);
  read_delay(table, "per_packet", timing.per_packet);
  read_within(table, "pcie_gbps", parse_gbps, 0.001, 1e6, timing.pcie_gbps);
}

std::string checked_ikernel(const std::string& name, const std::filesystem::path& folder) {
  const std::filesystem::path path = folder / name;
  if (std::error_code absent; std::filesystem::is_regular_file(path, absent)) {
    return std::filesystem::absolute(path);
  }
  if (name.find('/') != std::string::npos) {
    throw std::invalid_argument("there is no file " + path.string());
  }
  std::vector<std::string_view> shipped;
  for (const hw::Ikernel& ikernel : hw::kIkernels) {
    if (name == ikernel.name || name == fmt::format("{}.model", ikernel.name)) return name;
    shipped.push_back(ikernel.name);
  }
  throw std::invalid_argument(
      fmt::format("there is no ikernel '{}'; {}", name, suggest(name, shipped, "shipped ones")));
}

void read_fpga(const TomlTable& table, const std::filesystem::path& folder,
               fpga::FpgaConfig& fpga) {
  refuse_empty_list(table, "ikernels");
  table.each_text("ikernels", [&](const std::string& name) {
    fpga.ikernels.push_back(checked_ikernel(name, folder));
  });
  table.boolean("skip_idle", [&](bool skip) { fpga.skip_idle = skip; });
  table.quantity("dram_latency", [&](const std::string& text) {
    fpga.dram.latency = parse_time(text);
    if (fpga.dram.latency > kLongestDramLatency) {
      throw std::invalid_argument(
          fmt::format("{} is more than {}", text, format_time(kLongestDramLatency)));
    }
  });
  read_within(table, "dram_gbps", parse_gbps, 1, 1e4, fpga.dram.gbps);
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
  const TomlTable::Schema schema = with_traffic_keys(kSchema);
  const TomlTable file(root, schema);
  file.require("format_version", std::to_string(kFormatVersion));
  file.integer("format_version", [](std::int64_t /*checked above*/) {});

  TestbedConfig config;
  config.file_contents = (std::ostringstream() << root).str();
  file.choice("clock", {"wall", "sim"},
              [&](std::size_t index) { config.simulated_clock = index == 1; });
  file.integer("seed", [&](std::int64_t seed) {
    config.set_seed(within<std::int64_t>(seed, 0, INT64_MAX));
  });
  file.table("network", [&](const TomlTable& table) {
    read_network(table, config.network);
    table.boolean("lids", [&](bool lids) { config.lids = lids; });
  });
  file.table("hca", [&](const TomlTable& table) { read_hca(table, config.hca); });
  file.table("fpga",
             [&](const TomlTable& table) { read_fpga(table, path.parent_path(), config.fpga); });

  read_switches(file, config);

  std::int64_t hosts = 0;
  file.each_table("host", [&](const TomlTable& table) { read_hosts(table, config, hosts); });
  if (hosts == 0 && (nic_given || file.has("nic"))) config.resize(1);
  if (host_count) config.resize(*host_count);
  file.each_table("nic", [&](const TomlTable& table) {
    if (!nic_given) table.require("design", R"("top.sv")");
    NicEndpoint& nic = config.add_nic();
    read_endpoint(table, config, nic.identity);
    read_nic(table, path.parent_path(), nic.device);
    config.check_hosts_are_distinct();
  });
  if (nic_given && config.nics.empty()) config.add_nic();
  file.each_table("fault", [&](const TomlTable& table) { read_fault(table, config); });
  read_traffic(file, config);
  return config;
}

}  // namespace nicasim::testbed
