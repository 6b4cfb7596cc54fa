#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "sim/config/testbed.h"
#include "sim/core/stats.h"
#include "sim/launch/run_directory.h"
#include "sim/models/cm/service.h"
#include "sim/models/fabric/link.h"
#include "sim/models/hca/hca.h"
#include "sim/models/traffic/host_traffic.h"
#include "sim/run/assembly/address_book.h"
#include "sim/run/assembly/card_server.h"
#include "sim/run/assembly/kernel_port.h"
#include "sim/run/assembly/next_hops.h"
#include "sim/run/assembly/probes.h"
#include "sim/run/assembly/wired_fpga.h"

namespace nicasim::testbed {

// What a node is built in. All that it refers to must outlive the node.
struct NodeContext {
  const TestbedConfig& config;
  const RunDirectory* directory;  // for its sockets; null in a run without programs
  Scheduler& scheduler;
  fabric::FrameNumbers& frame_numbers;
  Probes& probes;
  ModuleWiring& modules;
  const AddressBook& addresses;
  const std::shared_ptr<hca::ProcessTable>& processes;
};

// The hardware of one host:
//
//   kernel ── HCA ── to_fpga ──▶ FPGA ── to_net ──▶
//                 ◀── to_host ──      ◀── from_net()
class Node {
 public:
  Node(const NodeContext& context, std::size_t index, fabric::Link& to_net,
       std::optional<NetworkStack> stack);

  const std::string& name() const { return host_.name; }
  FrameSink& from_net();
  // Null for a host without namespaces.
  KernelPort* kernel() { return kernel_.get(); }
  hca::Hca& hca() { return *hca_; }
  traffic::HostTraffic& traffic() { return *traffic_; }
  bool traffic_finished() const { return traffic_->finished(); }

  void for_each_frame(const FrameVisitor& visit) const;
  std::uint64_t cycles_evaluated() const;
  // For the end of a run.
  void add_stats(Stats& stats);

 private:
  void add_fpga(const NodeContext& context, std::size_t index);
  void add_hca(const NodeContext& context, std::optional<NetworkStack> stack);
  void add_cm(const NodeContext& context);
  void show_port(const NodeContext& context);
  void follow_interface();
  std::optional<wire::MacAddress> ask_kernel(std::optional<std::uint16_t> vlan,
                                             const wire::IpAddress& destination);

  const HostConfig& host_;
  fabric::Link& to_net_;
  std::unique_ptr<WiredFpga> fpga_;
  std::unique_ptr<KernelPort> kernel_;
  std::unique_ptr<NextHops> next_hops_;
  std::unique_ptr<hca::Hca> hca_;
  std::unique_ptr<traffic::HostTraffic> traffic_;
  std::unique_ptr<cm::Service> cm_;
  std::unique_ptr<CardServer> card_server_;
  std::unique_ptr<Watch> interface_watch_;
};

}  // namespace nicasim::testbed
