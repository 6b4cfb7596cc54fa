#include "sim/run/inline/inline_card.h"

#include <algorithm>
#include <map>

#include "sim/core/log.h"
#include "sim/launch/signals.h"
#include "sim/models/fabric/interface_port.h"
#include "sim/observe/trace/earlier_results.h"
#include "sim/run/assembly/card_links.h"
#include "sim/run/assembly/card_server.h"
#include "sim/run/assembly/recorder.h"
#include "sim/run/inline/card_gateway.h"
#include "sim/run/pacing/live_scheduler.h"

namespace nicasim::testbed {
namespace {

constexpr const char* kName = "inline";

//   host side ── from_host ──▶ FPGA ── to_net ──▶ net side
//             ◀── to_host ──        ◀── from_net ──
class InlineCard {
 public:
  InlineCard(const InlineConfig& config, fabric::Interface host_side, fabric::Interface net_side)
      : directory_(config.outputs.directory),
        recorder_(config.outputs, directory_),
        host_side_(scheduler_, std::move(host_side), from_host_),
        net_side_(scheduler_, std::move(net_side), from_net_),
        fpga_(recorder_.rtl(), scheduler_, kName, config.fpga,
              {.to_host = to_host_,
               .to_net = to_net_,
               .pause_host = [this](bool paused) { from_host_.set_paused(paused); }}),
        address_(directory_.card_socket(kName)),
        server_(scheduler_, address_, fpga_, /*qp_owner=*/{}) {
    from_host_.connect(fpga_.from_host());
    from_net_.connect(fpga_.from_net());
    to_host_.connect(host_side_);
    to_net_.connect(net_side_);
    for (const auto& [name, link] : links_) recorder_.capture(*link, name);
    recorder_.follow(fpga_, kName);
    if (config.remote) open_gateway(*config.remote);
    recorder_.instruments().start();
    earlier_.run_has_started();
  }

  const std::string& address() const { return address_; }

  void run() {
    bool stopping = false;
    const auto signal_watch = scheduler_.watch(signals_.fd(), [&] {
      const int signal = signals_.take();
      stopping = signal != 0 && signal != SIGCHLD;
    });
    const auto done = [&] {
      if (scheduler_.quiet()) recorder_.flush();
      return stopping;
    };
    recorder_.record([&] { scheduler_.run_until(done); }, [this] { return stats(); });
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
    for (const auto& [name, link] : links_) stats.add("links." + name, link->counters());
    if (gateway_) stats.add("callers", gateway_->counters());
    stats.add("fpga", fpga_.read_counters());
    stats.cycles = fpga_.cycles();
    stats.cycles_evaluated = fpga_.cycles_evaluated();
    return stats;
  }

  Signals signals_;
  RunDirectory directory_;
  trace::EarlierResults earlier_{directory_.path()};
  LiveScheduler scheduler_{Pacing::kRealTime};
  Recorder recorder_;

  fabric::FrameNumbers frame_numbers_;
  fabric::Link from_host_{scheduler_, frame_numbers_, kToFpga};
  fabric::Link to_host_{scheduler_, frame_numbers_, kToHost};
  fabric::Link from_net_{scheduler_, frame_numbers_, {}};
  fabric::Link to_net_{scheduler_, frame_numbers_, {}};
  const std::map<std::string, fabric::Link*> links_{{"from_host", &from_host_},
                                                    {"to_host", &to_host_},
                                                    {"from_net", &from_net_},
                                                    {"to_net", &to_net_}};

  fabric::InterfacePort host_side_;
  fabric::InterfacePort net_side_;
  fpga::FpgaDevice fpga_;
  std::string address_;
  CardServer server_;
  std::optional<CardGateway> gateway_;
};

void warn_of_lost_frames(const InlineConfig& config) {
  const std::size_t host_mtu = fabric::mtu_of_interface(config.host_side);
  const std::size_t net_mtu = fabric::mtu_of_interface(config.net_side);
  const std::size_t least = std::min({host_mtu, net_mtu, kToFpga.mtu});
  if (least == std::max(host_mtu, net_mtu)) return;
  log("{} has an MTU of {} and {} of {}: packets of more than {} bytes will be dropped",
      config.host_side, host_mtu, config.net_side, net_mtu, least);
}

}  // namespace

void run_inline(const InlineConfig& config,
                const std::function<void(const std::string& card)>& on_ready) {
  warn_of_lost_frames(config);
  fabric::Interface host_side(config.host_side);
  fabric::Interface net_side(config.net_side);
  InlineCard card(config, std::move(host_side), std::move(net_side));
  on_ready(card.address());
  card.run();
}

}  // namespace nicasim::testbed
