#include "sim/run/assembly/module_wiring.h"

#include <algorithm>

#include "sim/run/assembly/wired_fpga.h"

namespace nicasim::testbed {

ModuleWiring::ModuleWiring(SystemcScheduler& scheduler, fpga::RtlContext& rtl,
                           std::span<const ModuleSpec> specs, std::vector<systemc::HostSeams> hosts)
    : scheduler_(scheduler), rtl_(rtl), modules_(scheduler, specs, std::move(hosts)) {
  if (!rtl.tracing() || modules_.sample_signals().signals.empty()) return;
  rtl.add_signals(modules_.sample_signals());
  scheduler.on_modules_settled(
      [this] { rtl_.update_signals(scheduler_.now(), modules_.sample_signals().words); });
}

fabric::Link& ModuleWiring::insert_before(fabric::Link& to_net, std::size_t host,
                                          fabric::FrameNumbers& numbers) {
  // With less latency, the FPGA would have to run in shorter batches.
  fabric::LinkConfig config{.latency = kCardLatency};
  config.gigabits_per_second = to_net.gigabits_per_second();
  config.mtu = to_net.mtu();
  fabric::Link* outward = &to_net;
  const auto& cable = seams(host).cable;
  for (systemc::CableDevice* device : std::vector(cable.rbegin(), cable.rend())) {
    const auto add_link = [&](const char* way) -> fabric::Link& {
      return *(named_links_[device->module_name() + way] =
                   &links_.emplace_back(scheduler_, numbers, config));
    };
    fabric::Link& to_host = add_link(".to_host");
    device->connect(to_host, *outward);
    splices_.push_front({host, *device, to_host});
    outward = &add_link(".from_host");
    outward->connect(device->from_host());
  }
  return *outward;
}

FrameSink& ModuleWiring::connect_host(std::size_t host, FrameSink& from_net) {
  FrameSink* inward = &from_net;
  for (const Splice& splice : splices_) {
    if (splice.host != host) continue;
    splice.to_host.connect(*inward);
    inward = &splice.device.from_net();
  }
  return *inward;
}

void ModuleWiring::for_each_frame(const FrameVisitor& visit) const {
  for (const fabric::Link& link : links_) link.for_each_frame(visit);
  for (const Splice& splice : splices_) splice.device.for_each_frame(visit);
}

bool ModuleWiring::has_work() const {
  return scheduler_.modules_busy() ||
         std::ranges::any_of(links_, [](const auto& link) { return link.in_flight() != 0; });
}

void ModuleWiring::stop() {
  // After a failure, the last values have not been sampled.
  rtl_.update_signals(scheduler_.now(), modules_.sample_signals().words);
  modules_.stop();
}

void ModuleWiring::add_stats(Stats& stats) const {
  modules_.add_stats(stats);
  for (const auto& [name, link] : named_links_) {
    stats.add("modules." + std::string(name).insert(name.find('.'), ".links"), link->counters());
  }
}

}  // namespace nicasim::testbed
