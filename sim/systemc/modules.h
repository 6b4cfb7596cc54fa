#pragma once

#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "sim/core/module_spec.h"
#include "sim/core/signal_values.h"
#include "sim/core/stats.h"
#include "sim/systemc/host_seams.h"
#include "sim/systemc/systemc_scheduler.h"

namespace nicasim::systemc {

// The user's SystemC modules. A process can have only one set of them, on its first scheduler.
// Whoever builds the hardware connects what seams() lists, and this must outlive that hardware.
class Modules {
 public:
  // Loads and elaborates them. `hosts` has only the names and what they have filled in. Throws
  // std::invalid_argument.
  Modules(SystemcScheduler& scheduler, std::span<const ModuleSpec> specs,
          std::vector<HostSeams> hosts);
  ~Modules();

  HostSeams& seams(std::size_t host) { return hosts_.at(host); }
  const SignalValues& sample_signals();

  // Ends the simulation for the modules. Throws ModelFault.
  void stop();
  void add_stats(Stats& stats) const;

 private:
  class Instance;

  std::vector<HostSeams> hosts_;
  std::unique_ptr<class Tracer> tracer_;
  std::vector<std::unique_ptr<Instance>> instances_;
};

}  // namespace nicasim::systemc
