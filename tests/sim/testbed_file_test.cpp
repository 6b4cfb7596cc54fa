#include <gmock/gmock.h>
#include <sys/mman.h>

#include "sim/testbed/config_file.h"
#include "sim/testbed/text_file.h"

namespace nicasim::testbed {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

TestbedConfig read(const std::string& text) {
  const UniqueFd file(::memfd_create("testbed", 0));
  write_all(file.get(), text);
  return read_testbed_file("/proc/self/fd/" + std::to_string(file.get()));
}

TEST(TestbedFileTest, ReadsEveryKey) {
  const TestbedConfig config = read(R"(format_version = 1
      seed = 9
      network = {mtu = 1500, link_delay = "2us", loss = 1}
      hca = {doorbell = "1ns", pcie_latency = "2ns", per_packet = "3ns", pcie_gbps = 63.5}
      [fpga]
      ikernels = ["echo", "../status", "/proc/version"]
      skip_idle = false
      dram_latency = "4ns"
      dram_gbps = 20
      [[host]]
      name = "a"
      fpga = "none"
      mac = "02:11:22:33:44:55"
      interface = "ens1"
      addresses = ["198.51.100.1/30"]
      [[host.vlan]]
      id = 7
      addresses = ["2001:db8:7::1"])");
  EXPECT_EQ(config.network.seed, 9);
  EXPECT_EQ(config.network.mtu, 1500);
  EXPECT_EQ(config.network.latency, 2us);
  EXPECT_EQ(config.network.loss, 1.0);
  EXPECT_EQ(config.hca.doorbell, 1ns);
  EXPECT_EQ(config.hca.pcie_latency, 2ns);
  EXPECT_EQ(config.hca.per_packet, 3ns);
  EXPECT_EQ(config.hca.pcie_gbps, 63.5);
  EXPECT_THAT(config.fpga.ikernels,
              ElementsAre("echo", "/proc/self/fd/../status", "/proc/version"));
  EXPECT_FALSE(config.fpga.skip_idle);
  EXPECT_EQ(config.fpga.dram.latency, 4ns);
  EXPECT_EQ(config.fpga.dram.gbps, 20);

  ASSERT_EQ(config.hosts.size(), 1);
  const HostConfig& host = config.hosts[0];
  EXPECT_EQ(host.name, "a");
  EXPECT_FALSE(host.has_fpga);
  EXPECT_EQ(host.mac.to_string(), "02:11:22:33:44:55");
  ASSERT_EQ(host.interfaces.size(), 2);
  EXPECT_EQ(host.interfaces[0].addresses.at(0).prefix_length, 30);
  EXPECT_EQ(host.interfaces[1].name, "ens1.7");
  EXPECT_EQ(host.interfaces[1].addresses.at(0).address.to_string(), "2001:db8:7::1");
  EXPECT_EQ(host.interfaces[1].addresses.at(0).prefix_length, 64);
}

TEST(TestbedFileTest, AcceptsAByteOrderMarkAndWindowsLineEnds) {
  const TestbedConfig config = read(
      "\xef\xbb\xbf"
      "format_version = 1\r\n[network]\r\nmtu = 1500\r\n");
  EXPECT_EQ(config.network.mtu, 1500);
  EXPECT_EQ(config.hosts.size(), 2);
  EXPECT_EQ(read("format_version = 1\r[network]\rmtu = 1500\r").network.mtu, 1500);
}

TEST(TestbedFileTest, MistakesNameTheLineAndTheKey) {
  const std::pair<std::string, std::string> cases[] = {
      {"[network]\nlink-delay = '1us'",
       ":3: network.link-delay: unknown key; did you mean 'link_delay'?"},
      {"[[hosts]]", ":2: hosts: unknown key; did you mean 'host'?"},
      {"mtu = 1500", ":2: mtu: unknown key; it belongs in the section network"},
      {"[network]\nseed = 1", ":3: network.seed: unknown key; it belongs at the top"},
      {"[network]\nMTU = 1500", ":3: network.MTU: unknown key; did you mean 'mtu'?"},
      {"[hca]\nlatency = '1us'", "did you mean 'pcie_latency'?"},
      {"[network]\nlink_speed = 1", "the nearest is 'link_delay', and the keys here are mtu, "},
      {"[network]\r\n\r\nmtu: 1500\r\n", ":4: network.mtu: "},
      {"[network]\nmtu = 1500\nmtu = 9000", ":4: network.mtu: "},
      {"[fpga]\nikernels = ['treshold']",
       ":3: fpga.ikernels: there is no ikernel 'treshold'; did you mean 'threshold'?"},
      {"[fpga]\nikernels = ['mine/x.so']",
       ":3: fpga.ikernels: there is no file /proc/self/fd/mine/x.so"},
      {"[[fault]]", ":2: fault.action: missing"},
      {"[[fault]]\naction = 'dorp'", ":3: fault.action: 'dorp' is unknown; did you mean 'drop'?"},
      {"[[fault]]\naction = 'delay'", ":2: fault.delay: missing"},
      {"[[fault]]\naction = 'drop'\ndelay = '1us'", ":4: fault.delay: only the actions"},
      {"[[fault]]\naction = 'drop'\nfrom = 'h2'", ":4: fault.from: 'h2' is unknown"},
      {"[[fault]]\naction = 'drop'\nnth = [1, 0]", ":4: fault.nth: 0 is not a count"},
      {"[[fault]]\naction = 'drop'\nprobability = 5", ":4: fault.probability: 5 is not"},
      {"[[fault]]\naction = 'drop'\nopcode = 'rdma_write'", "did you mean 'write'?"},
      {"[[fault]]\naction = 'drop'\nprotocol = 'tcp'\nqp = 1", ":5: fault.qp: only RoCE"},
      {"fault = [{name = 'a', action = 'drop'}, {name = 'a'}]", "fault.name: another fault"},
      {"[network]\nmtu = '1500'", ":3: network.mtu: expected a whole number, without quotes"},
      {"[network]\nmtu =\u00a01500", "the line has a no-break space"},
      {"# caf\xe9\n", "save the file as UTF-8"},
      {"[[host]]\nfpga = 'RTL'", ":3: host.fpga: 'RTL' is unknown; did you mean 'rtl'?"},
      {"[[nic]]", ":2: nic.design: missing"},
      {"[[nic]]\ndesign = 'x.sv'", ":3: nic.design: there is no /proc/self/fd/x.sv"},
      {"[[host]]\n[[host]]\n[[nic]]\ndesign = '/proc/version'", ":4: nic: there is no switch"},
      {"[[nic]]\ndesign = '/proc/version'\nname = 'h0'", "the name h0 is used twice"},
      {"[network]\nloss = true", ":3: network.loss: expected a number"},
      {"[hca]\ndoorbell = '5'", ":3: hca.doorbell: '5' is not a time"},
      {"[fpga]\ndram_gbps = 0", ":3: fpga.dram_gbps: 0 is not between"},
      {"[fpga]\ndram_latency = '1s'", ":3: fpga.dram_latency: 1s is more than 10us"},
      {"[hca]\npcie_gbps = nan", ":3: hca.pcie_gbps: nan is not between"},
      {"[hca]\ndoorbell = 5ns", ":3: hca.doorbell: "},
      {"[hca]\ndoorbell = \u201c5ns\u201d", "go in straight quotes"},
      {"[host]", ":2: host: expected sections [[host]]"},
      {"[[host]]\nname = '../x'", ":3: host.name: '../x' is not"},
      {"[[host]]\nname = ''", ":3: host.name: '' is not"},
      {"[[host]]\nmac = '01:00:00:00:00:01'", ":3: host.mac: 01:00:00:00:00:01 is not a unicast"},
      {"[[host]]\naddresses = [\n'192.0.2.1',\n'192.0.2.9/33']", ":5: host.addresses: the prefix"},
      {"[[host]]\n[[host.vlan]]", ":3: host.vlan.id: missing"},
      {"[[host]]\nvlan = [{id = 4095}]", ":3: host.vlan.id: 4095 is not between 1 and 4094"},
      {"[[host]]\nvlan = [{id = 4}, {id = 4}]", "h0 has VLAN 4 already"},
      {"[[host]]\n[[host]]\naddresses = ['192.0.2.1']",
       ":3: host: the address 192.0.2.1 is used twice, by h0 and by h1"},
      {"[[host]]\n[[host]]\n[[host]]", ":4: host: 3 hosts need a switch"},
  };
  for (const auto& mistake : cases) {
    EXPECT_THAT([&] { read("format_version = 1\n" + mistake.first); },
                ThrowsMessage<std::invalid_argument>(HasSubstr(mistake.second)));
  }
}

TEST(TestbedFileTest, TheVersionIsCheckedFirst) {
  EXPECT_THAT([] { read(""); },
              ThrowsMessage<std::invalid_argument>(HasSubstr("write 'format_version = 1'")));
  EXPECT_THAT([] { read("switch = 1\nformat_version = 2"); },
              ThrowsMessage<std::invalid_argument>(
                  HasSubstr(":2: format_version: this nicasim reads version 1")));
}

}  // namespace
}  // namespace nicasim::testbed
