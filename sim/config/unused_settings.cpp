#include "sim/config/unused_settings.h"

#include <fmt/core.h>

#include <algorithm>

namespace nicasim::testbed {
namespace {

class UnusedSettings {
 public:
  UnusedSettings(const TestbedConfig& config, bool has_programs) {
    if (std::ranges::none_of(config.hosts, &HostConfig::has_fpga)) check_fpga(config);
    for (const NamedSwitch& one : config.switches_in_use()) check_switch(one);
    if (!config.dcqcn.enabled) check_dcqcn(config.dcqcn);
    for (const NicEndpoint& nic : config.nics) check_nic(nic.device);
    if (!has_programs) check_hosts(config);
  }

  const std::vector<std::string>& sentences() const { return sentences_; }

 private:
  void add(bool is_set, std::string_view setting, std::string_view reason) {
    if (is_set) sentences_.push_back(fmt::format("{} has no effect, since {}", setting, reason));
  }

  void check_fpga(const TestbedConfig& config) {
    constexpr std::string_view kReason = "no host has an FPGA";
    const fpga::DramConfig usual;
    add(!config.fpga.ikernels.empty(), "fpga.ikernels", kReason);
    add(config.fpga.dram.latency != usual.latency, "fpga.dram_latency", kReason);
    add(config.fpga.dram.gbps != usual.gbps, "fpga.dram_gbps", kReason);
    add(!config.fpga.skip_idle && config.nics.empty(), "--no-skip or fpga.skip_idle", kReason);
  }

  void check_switch(const NamedSwitch& one) {
    const fabric::SwitchConfig usual;
    const fabric::SwitchConfig& settings = one.settings;
    if (settings.lossless.none()) {
      add(settings.pfc_share != usual.pfc_share, "pfc_share", one.name + " has no PFC");
    }
    if (settings.ecn) return;
    const std::string reason = one.name + " has ecn = false";
    add(settings.ecn_min_bytes != usual.ecn_min_bytes, "ecn_min", reason);
    add(settings.ecn_max_bytes != usual.ecn_max_bytes, "ecn_max", reason);
    add(settings.ecn_probability != usual.ecn_probability, "ecn_probability", reason);
  }

  void check_dcqcn(const hca::DcqcnConfig& dcqcn) {
    const auto tuning = [](const hca::DcqcnConfig& of) {
      return std::tuple(of.cnp_interval, of.cnp_priority, of.initial_alpha, of.alpha_gain,
                        of.alpha_period, of.decrease_period, of.min_mbps, of.clamp_target,
                        of.increase_period, of.increase_bytes, of.fast_recovery_steps,
                        of.additive_mbps, of.hyper_mbps);
    };
    add(tuning(dcqcn) != tuning({}), "the rest of [dcqcn]", "it has enabled = false");
  }

  void check_nic(const nic::NicConfig& nic) {
    if (!nic.is_plugin()) return;
    const std::string reason = nic.design.string() + " is built already";
    add(!nic.sources.top.empty(), "nic.top", reason);
    add(!nic.sources.files.empty(), "nic.sources", reason);
    add(!nic.sources.folders.empty(), "nic.folders", reason);
  }

  void check_hosts(const TestbedConfig& config) {
    constexpr std::string_view kReason = "this run has only built-in traffic";
    const auto any_host = [&](const auto& has) { return std::ranges::any_of(config.hosts, has); };
    add(config.lids, "--lids or network.lids", kReason);
    add(any_host([](const HostConfig& host) { return host.memlock.has_value(); }), "host.memlock",
        kReason);
    add(any_host([](const HostConfig& host) { return host.interfaces.size() > 1; }), "host.vlan",
        kReason);
  }

  std::vector<std::string> sentences_;
};

}  // namespace

std::vector<std::string> find_unused_settings(const TestbedConfig& config, bool has_programs) {
  return UnusedSettings(config, has_programs).sentences();
}

}  // namespace nicasim::testbed
