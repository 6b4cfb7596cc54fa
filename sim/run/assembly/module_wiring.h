#pragma once

#include <deque>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "sim/models/fabric/link.h"
#include "sim/rtl/rtl_context.h"
#include "sim/systemc/modules.h"

namespace nicasim::testbed {

// The user's SystemC modules, joined to the waveform and to the hosts' cables. It must outlive the
// hosts. Their cards take what they need from seams().
//
//   host ── NAME.from_host ──▶ module ── to_net ──▶
//        ◀── NAME.to_host ──          ◀── from_net
class ModuleWiring {
 public:
  // As systemc::Modules.
  ModuleWiring(SystemcScheduler& scheduler, fpga::RtlContext& rtl,
               std::span<const ModuleSpec> specs, std::vector<systemc::HostSeams> hosts);

  systemc::HostSeams& seams(std::size_t host) { return modules_.seams(host); }

  // Puts the host's modules, if it has any, in front of `to_net`. Returns what the host sends on.
  fabric::Link& insert_before(fabric::Link& to_net, std::size_t host,
                              fabric::FrameNumbers& numbers);
  // After that, once the host exists. Returns where the frames from the network must go.
  FrameSink& connect_host(std::size_t host, FrameSink& from_net);

  // Those between the hosts and the modules, by their names in captures.
  const std::map<std::string, fabric::Link*>& links() const { return named_links_; }
  void for_each_frame(const FrameVisitor& visit) const;
  bool has_work() const;

  // For the end of a run. Throws ModelFault.
  void stop();
  void add_stats(Stats& stats) const;

 private:
  struct Splice {
    std::size_t host;
    systemc::CableDevice& device;
    fabric::Link& to_host;
  };

  SystemcScheduler& scheduler_;
  fpga::RtlContext& rtl_;
  systemc::Modules modules_;
  std::deque<fabric::Link> links_;
  std::map<std::string, fabric::Link*> named_links_;
  std::deque<Splice> splices_;  // of each host, from the host outwards
};

}  // namespace nicasim::testbed
