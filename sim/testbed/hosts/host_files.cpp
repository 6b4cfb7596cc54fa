#include "sim/testbed/hosts/host_files.h"

#include <fmt/core.h>
#include <unistd.h>

#include "driver/abi/environment.h"
#include "sim/testbed/hosts/mounts.h"
#include "sim/testbed/installation.h"
#include "sim/testbed/text_file.h"

namespace nicasim::testbed {
namespace {

namespace fs = std::filesystem;

constexpr const char* kScratch = "/run/nicasim";
constexpr const char* kPciDevice = "/sys/devices/pci00fe:00/00fe:00:00.0";
constexpr const char* kVerbsNode = "/dev/infiniband/uverbs0";

void write_attribute(const fs::path& path, const std::string& value) {
  write_text(path, value + '\n');
}

// "fe80:0000:...", as sysfs writes GIDs and GUIDs.
std::string hex_groups(std::span<const std::uint8_t> bytes) {
  std::string text;
  for (std::size_t at = 0; at < bytes.size(); at += 2) {
    text += fmt::format("{}{:02x}{:02x}", at == 0 ? "" : ":", bytes[at], bytes[at + 1]);
  }
  return text;
}

void mount_run() {
  // nscd would answer from the machine's own /etc/hosts.
  const fs::path manager_socket = abi::kDefaultManagerSocket;
  make_extensible("/run", {manager_socket.filename(), fs::path(kScratch).filename(), "nscd"});
  fs::create_directory(kScratch);
  fs::create_symlink(installed_file("lib"), kHostLibraryLink);
  if (!fs::equivalent(manager_socket.parent_path(), "/run")) {
    make_extensible(manager_socket.parent_path(), {manager_socket.filename()});
  }
}

void prepend_to_setting(const std::string& name, const std::string& lines) {
  const fs::path original = fs::path("/etc") / name;
  const fs::path copy = fs::path(kScratch) / name;
  write_text(copy, lines + read_text(original));
  if (!fs::exists(original)) make_extensible("/etc", {name});
  bind_mount(copy, original);
}

void mount_host_names(const TestbedConfig& testbed) {
  std::string table;
  for (const HostConfig& host : testbed.endpoints()) {
    for (const InterfaceAddress& entry : host.interfaces.front().addresses) {
      table += fmt::format("{} {}\n", entry.address.to_string(), host.name);
    }
  }
  prepend_to_setting("hosts", table);
  // Only IPv4 reaches an ikernel, so a name gives that address first.
  prepend_to_setting("gai.conf", "precedence ::ffff:0:0/96 100\n");
}

void describe_port(const fs::path& port, const TestbedConfig& testbed, const HostConfig& host) {
  write_attribute(port / "state", "4: ACTIVE");
  write_attribute(port / "phys_state", "5: LinkUp");
  write_attribute(port / "link_layer", "Ethernet");
  write_attribute(port / "rate", fmt::format("{} Gb/sec", testbed.network.gigabits_per_second));
  write_attribute(port / "pkeys/0", "0xffff");

  int count = 0;
  for (const InterfaceConfig& interface : host.interfaces) {
    for (const InterfaceAddress& entry : host.addresses_of(interface)) {
      const std::string index = std::to_string(count++);
      write_attribute(port / "gids" / index, hex_groups(entry.address.bytes));
      write_attribute(port / "gid_attrs/types" / index, "RoCE v2");
      write_attribute(port / "gid_attrs/ndevs" / index, interface.name);
    }
  }
}

void describe_pci_device(const fs::path& pci) {
  write_attribute(pci / "vendor", "0x0000");
  write_attribute(pci / "device", "0x4e49");
  write_attribute(pci / "numa_node", "-1");
  write_text(pci / "local_cpulist", read_text("/sys/devices/system/cpu/online"));

  const long cpus = ::sysconf(_SC_NPROCESSORS_CONF);
  std::string mask = fmt::format("{:x}", (1ULL << ((cpus - 1) % 32 + 1)) - 1);
  for (long rest = (cpus - 1) / 32; rest > 0; --rest) mask += ",ffffffff";
  write_attribute(pci / "local_cpus", mask);
}

// Programs get from the interface to the adapter, and back, through their common PCI device.
void mount_sysfs(const TestbedConfig& testbed, const HostConfig& host) {
  const std::string& interface = host.interfaces.front().name;
  const fs::path pci = kPciDevice;
  const fs::path netdev = fs::path("/sys/devices/virtual/net") / interface;
  const fs::path adapter = pci / "infiniband" / abi::kDeviceName;
  const fs::path adapters = "/sys/class/infiniband";

  mount_own_sysfs();
  make_extensible(netdev);
  make_extensible("/sys/devices", {pci.parent_path().filename()});
  make_extensible("/sys/class");
  make_extensible(adapters, {abi::kDeviceName});

  describe_pci_device(pci);
  write_attribute(adapter / "node_type", "1: CA");
  write_attribute(adapter / "node_guid", hex_groups(host.mac.eui64()));
  write_attribute(adapter / "node_desc", host.name + ' ' + abi::kDeviceName);
  describe_port(adapter / "ports/1", testbed, host);

  fs::create_directory(pci / "net");
  fs::create_symlink(netdev, pci / "net" / interface);
  fs::create_symlink(pci, netdev / "device");
  fs::create_symlink(pci, adapter / "device");
  fs::create_symlink(adapter, adapters / abi::kDeviceName);
}

// Some libraries ignore an adapter that has no character device, though they never open it.
void mount_device_node() {
  if (fs::exists(kVerbsNode)) return;
  make_dev_extensible(fs::path(kScratch) / "dev");
  make_extensible(fs::path(kVerbsNode).parent_path());
  bind_mount("/dev/null", kVerbsNode);
}

}  // namespace

void mount_host_files(const TestbedConfig& testbed, const HostConfig& host) {
  isolate_mounts();
  mount_run();
  mount_host_names(testbed);
  mount_sysfs(testbed, host);
  mount_device_node();
}

}  // namespace nicasim::testbed
