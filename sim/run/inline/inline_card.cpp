#include "sim/run/inline/inline_card.h"

#include <algorithm>

#include "sim/core/log.h"
#include "sim/launch/run_directory.h"
#include "sim/run/assembly/card_server.h"
#include "sim/run/assembly/wired_fpga.h"
#include "sim/run/inline/card_gateway.h"
#include "sim/run/interface/interface_port.h"
#include "sim/run/loop/run_loop.h"
#include "sim/run/pacing/live_scheduler.h"

namespace nicasim::testbed {
namespace {

constexpr const char* kName = "inline";

//   host side ── from_host ──▶ FPGA ── to_net ──▶ net side
//             ◀── to_host ──        ◀── from_net ──
class InlineCard {
 public:
  InlineCard(const InlineConfig& config, Interface host_side, Interface net_side)
      : directory_(config.outputs.directory),
        loop_(config.outputs, {.directory = directory_.path()}),
        wiring_(scheduler_, loop_.recorder(), kName, config.fpga, kCardLinks),
        host_side_(scheduler_, std::move(host_side), wiring_.fpga.from_host),
        net_side_(scheduler_, std::move(net_side), wiring_.from_net),
        address_(directory_.card_socket(kName)),
        server_(scheduler_, address_, wiring_.fpga, /*qp_owner=*/{}) {
    wiring_.fpga.to_host.connect(host_side_);
    wiring_.to_net.connect(net_side_);
    for (const auto& [name, link] : wiring_.links()) loop_.recorder().capture(*link, name);
    loop_.recorder().follow(wiring_.fpga.device, kName);
    if (config.remote) open_gateway(*config.remote);
    loop_.start();
  }

  const std::string& address() const { return address_; }

  void run() {
    loop_.run([this] { loop_.serve(scheduler_, [] { return false; }); },
              [this] { return stats(); });
  }

 private:
  void open_gateway(const InlineConfig::RemoteAccess& remote) {
    UniqueFd listener = listen_tcp(remote.endpoint);
    SharedKey::create_if_missing(remote.key_file);
    address_ = local_endpoint(listener.get());
    gateway_.emplace(scheduler_, std::move(listener), SharedKey::read(remote.key_file),
                     directory_.card_socket(kName));
  }

  Stats stats() {
    Stats stats{.simulated_time = scheduler_.now()};
    stats.add("host_side", host_side_.counters());
    stats.add("net_side", net_side_.counters());
    for (const auto& [name, link] : wiring_.links()) stats.add("links." + name, link->counters());
    if (gateway_) stats.add("callers", gateway_->counters());
    stats.add("fpga", wiring_.fpga.device.read_counters());
    stats.cycles = wiring_.fpga.device.cycles();
    stats.cycles_evaluated = wiring_.fpga.device.cycles_evaluated();
    return stats;
  }

  RunDirectory directory_;
  LiveScheduler scheduler_{Pacing::kRealTime};
  RunLoop loop_;
  StandaloneFpga wiring_;
  InterfacePort host_side_;
  InterfacePort net_side_;
  std::string address_;
  CardServer server_;
  std::optional<CardGateway> gateway_;
};

void warn_of_lost_frames(const InlineConfig& config) {
  const std::size_t host_mtu = mtu_of_interface(config.host_side);
  const std::size_t net_mtu = mtu_of_interface(config.net_side);
  const std::size_t least = std::min({host_mtu, net_mtu, kCardLinks.from_host.mtu});
  if (least == std::max(host_mtu, net_mtu)) return;
  log("{} has an MTU of {} and {} of {}: packets of more than {} bytes will be dropped",
      config.host_side, host_mtu, config.net_side, net_mtu, least);
}

}  // namespace

void run_inline(const InlineConfig& config,
                const std::function<void(const std::string& card)>& on_ready) {
  warn_of_lost_frames(config);
  Interface host_side(config.host_side);
  Interface net_side(config.net_side);
  catch_stop_signals();
  InlineCard card(config, std::move(host_side), std::move(net_side));
  on_ready(card.address());
  card.run();
}

}  // namespace nicasim::testbed
