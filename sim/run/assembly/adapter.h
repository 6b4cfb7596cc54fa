#pragma once

#include <memory>
#include <optional>
#include <string>

#include "sim/core/stats.h"
#include "sim/models/cm/service.h"
#include "sim/models/hca/hca.h"
#include "sim/run/assembly/card_server.h"
#include "sim/run/assembly/kernel_port.h"
#include "sim/run/assembly/next_hops.h"
#include "sim/run/assembly/node_context.h"
#include "sim/run/assembly/wired_fpga.h"

namespace nicasim::testbed {

// One adapter of a host, with its network interface and its FPGA:
//
//   kernel ── HCA ── to_fpga ──▶ FPGA ── to_net ──▶
//                 ◀── to_host ──      ◀── from_net()
class Adapter {
 public:
  struct Attachment {
    fabric::Link& to_net;
    std::optional<NetworkStack> stack;
  };

  Adapter(const NodeContext& context, std::size_t host, Attachment attachment);
  Adapter(const Adapter&) = delete;

  FrameSink& from_net();
  // Null for a host without namespaces.
  KernelPort* kernel() { return kernel_.get(); }
  hca::Hca& hca() { return *hca_; }

  void for_each_frame(const FrameVisitor& visit) const;
  std::uint64_t cycles_evaluated() const;
  // For the end of a run.
  void add_stats(Stats& stats);

 private:
  const std::string& name() const { return host_.name; }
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
  std::unique_ptr<cm::Service> cm_;
  std::unique_ptr<CardServer> card_server_;
  std::unique_ptr<Watch> interface_watch_;
};

}  // namespace nicasim::testbed
