#include "sim/run/feed/feed_run.h"

#include <cstdlib>
#include <memory>

#include "sim/core/log.h"
#include "sim/core/result_files.h"
#include "sim/launch/process.h"
#include "sim/models/fpga/counters.h"
#include "sim/observe/trace/output_directory.h"
#include "sim/rtl/rtl_context.h"
#include "sim/run/assembly/wired_fpga.h"
#include "sim/run/feed/instance.h"
#include "sim/run/feed/output.h"
#include "sim/run/feed/register_bus.h"
#include "sim/run/loop/run_loop.h"

namespace nicasim::feed {
namespace {

namespace fs = std::filesystem;
using testbed::RunLoop;
using testbed::stop_signal;

// As in a live run, so that the same waveform views fit.
constexpr const char* kFpgaName = "h0";

std::unique_ptr<Input> open_input(const std::optional<fs::path>& path, const FeedOptions& options) {
  if (!path) return nullptr;
  for (const char* output : results::kFiles) {
    if (std::error_code absent; fs::equivalent(*path, options.out / output, absent)) {
      throw std::invalid_argument(
          fmt::format("the results would overwrite or displace the input {}; choose another --out",
                      path->string()));
    }
  }
  return std::make_unique<Input>(*path, options.fix_checksums);
}

// The FPGA's counters tell which frames it would not steer. `path` is the direction they took.
void explain_bad_checksums(const Input& input, const Counters& fpga, const std::string& path) {
  const std::uint64_t bad_ip = fpga.at(path + ".bypass.bad_ip_checksum");
  const std::uint64_t bad_udp = fpga.at(path + ".bypass.bad_udp_checksum");
  if (bad_ip + bad_udp == 0) return;
  log("{}: frames with a wrong checksum bypassed the ikernel ({} IP, {} UDP). A capture taken with "
      "checksum offload looks like this; --fix-checksums corrects it",
      input.path().string(), bad_ip, bad_udp);
}

void list_drops(const Counters& fpga) {
  for (const auto& [name, count] : fpga) {
    if (count != 0 && name.find("drops.") != std::string::npos) log("  {}: {}", name, count);
  }
}

void explain_unread(const Counters& fpga, std::string_view ikernel) {
  for (const char* path : {"n2h", "h2n"}) {
    const std::string lane = fmt::format("slots.{}.{}.", ikernel, path);
    const std::uint64_t unread = fpga.at(lane + "accepted") - fpga.at(lane + "consumed");
    if (unread == 0) continue;
    log("{} went idle with {} packets unread in its {} input queue", ikernel, unread, path);
  }
}

void report_input(const Input& input, const Counters& fpga, const std::string& path) {
  for (const std::string& problem : input.problems()) log_line(problem);
  explain_bad_checksums(input, fpga, path);
}

class FeedRun {
 public:
  FeedRun(const FeedOptions& options, RunLoop& loop, std::unique_ptr<Input> host_in,
          std::unique_ptr<Input> net_in)
      : options_(options),
        loop_(loop),
        host_in_(std::move(host_in)),
        net_in_(std::move(net_in)),
        wiring_(scheduler_, loop.recorder(), kFpgaName, options.fpga, {}, options.modules),
        instance_(set_up_instance()),
        to_host_(scheduler_, options.out / results::kToHost),
        to_net_(scheduler_, options.out / results::kToNet),
        player_(scheduler_, wiring_.fpga.from_host, wiring_.from_net, options.timing) {
    wiring_.fpga.to_host.connect(to_host_);
    wiring_.to_net.connect(to_net_);
    if (report::Timeline* const timeline = loop.recorder().timeline()) follow(*timeline);
    if (trace::PcapngWriter* const file = loop.recorder().capture_file()) capture_links(*file);
  }

  int run() {
    loop_.show_progress([this] {
      return RunLoop::Progress{scheduler_.now(), fpga_.cycles_evaluated()};
    });
    loop_.run([this] { simulate(); }, [this] { return stats(); });
    explain();

    if (stop_signal() != 0) return testbed::kSignalStatus + stop_signal();
    const bool unusable = (host_in_ && host_in_->unusable()) || (net_in_ && net_in_->unusable());
    return registers_read_ && !unusable ? EXIT_SUCCESS : EXIT_FAILURE;
  }

 private:
  // Its register writes belong in the waveform and the recording.
  Instance set_up_instance() {
    loop_.recorder().instruments().attach(fpga_.bridge());
    loop_.start();
    return {bus_, fpga_.ikernels().front(), options_};
  }

  void follow(report::Timeline& timeline) {
    const auto links = wiring_.links();
    for (const char* name : {"from_net", "to_host", "from_host", "to_net"}) {
      timeline.follow(*links.at(name), name);
    }
    for (const auto& [name, link] : wiring_.modules.links()) timeline.follow(*link, name);
    timeline.follow(fpga_, kFpgaName);
  }

  void capture_links(trace::PcapngWriter& file) {
    const auto capture = [&file](fabric::Link& link, const std::string& name) {
      link.observe([&file, interface = file.add_interface(name)](const Frame& frame, Time arrival,
                                                                 auto... /*fate*/) {
        file.write(interface, arrival, frame);
      });
    };
    for (const auto& [name, link] : wiring_.links())
      capture(*link, fmt::format("{}.{}", kFpgaName, name));
    for (const auto& [name, link] : wiring_.modules.links()) capture(*link, name);
  }

  void simulate() {
    try {
      play_inputs();
    } catch (const fpga::RtlFault&) {
      throw;  // its counters can no longer be read
    } catch (const ModelFault&) {
      finish();
      throw;
    }
    finish();
  }

  void play_inputs() {
    if (options_.host_first) {
      play({host_in_.get(), nullptr, options_.passes});
      play({nullptr, net_in_.get(), options_.passes});
    } else {
      play({host_in_.get(), net_in_.get(), options_.passes});
    }
    registers_read_ = stop_signal() == 0 && instance_.print_registers();
  }

  void finish() {
    to_host_.close();
    to_net_.close();
    played_ = true;
    wiring_.modules.stop();
  }

  // Until the FPGA has nothing left to do.
  void play(Playlist playlist) {
    const auto over = [this] { return !loop_.keep_going() || scheduler_.quiet(); };
    player_.play(std::move(playlist));
    while (!over()) {
      const std::uint64_t renewal = to_host_.frames() + Instance::kCreditWindow / 4;
      scheduler_.run_until([&] { return over() || to_host_.frames() >= renewal; });
      if (!over()) instance_.renew_credit();
    }
    if (stop_signal() == 0 && !player_.finished()) {
      throw fpga::RtlFault("the FPGA went idle while holding the host back");
    }
  }

  std::uint64_t frames_from_host() const {
    return wiring_.fpga.from_host.counters().at("delivered");
  }
  std::uint64_t frames_from_net() const { return wiring_.from_net.counters().at("delivered"); }

  std::optional<Stats> stats() {
    if (!played_) return std::nullopt;
    Stats stats{.simulated_time = scheduler_.now(),
                .cycles = fpga_.cycles(),
                .cycles_evaluated = fpga_.cycles_evaluated(),
                .counters = counters_of(fpga::PortCounters{.from_host = frames_from_host(),
                                                           .from_net = frames_from_net(),
                                                           .to_host = to_host_.frames(),
                                                           .to_net = to_net_.frames()})};
    fpga_counters_ = fpga_.read_counters();
    stats.add("fpga", fpga_counters_);
    wiring_.modules.add_stats(stats);
    if (host_in_) stats.add("host_in", host_in_->counters());
    if (net_in_) stats.add("net_in", net_in_->counters());
    return stats;
  }

  void explain() const {
    if (host_in_) report_input(*host_in_, fpga_counters_, "h2n");
    if (net_in_) report_input(*net_in_, fpga_counters_, "n2h");
    if (player_.gaps_shortened() != 0) {
      log("shortened {} of the gaps between frames, because simulated time ends after 106 days. If "
          "the captures are from different dates, align them with `editcap -t SECONDS`, or use "
          "--host-first",
          player_.gaps_shortened());
    }
    log("{}frames in: {} from the host, {} from the network; out: {} to the host, {} to the "
        "network",
        stop_signal() != 0 ? "interrupted; " : "", frames_from_host(), frames_from_net(),
        to_host_.frames(), to_net_.frames());
    list_drops(fpga_counters_);
    if (stop_signal() == 0) explain_unread(fpga_counters_, fpga_.ikernels().front().name);
  }

  const FeedOptions& options_;
  RunLoop& loop_;
  std::unique_ptr<Input> host_in_;
  std::unique_ptr<Input> net_in_;

  SystemcScheduler scheduler_;
  testbed::StandaloneFpga wiring_;
  fpga::FpgaDevice& fpga_ = wiring_.fpga.device;
  BlockingBus bus_{scheduler_, wiring_.fpga.registers};
  Instance instance_;
  Output to_host_;
  Output to_net_;
  Player player_;

  bool played_ = false;
  bool registers_read_ = false;
  Counters fpga_counters_;
};

}  // namespace

int run_feed(const FeedOptions& options) {
  testbed::catch_stop_signals();
  auto host_in = open_input(options.host_in, options);
  auto net_in = open_input(options.net_in, options);
  const UniqueFd lock = trace::claim_directory(options.out);
  RunLoop loop({.directory = options.out,
                .instruments = options.instruments,
                .pcap = options.pcap,
                .timeline = options.timeline},
               {});
  try {
    return FeedRun(options, loop, std::move(host_in), std::move(net_in)).run();
  } catch (const ModelFault& fault) {
    // Even a register write before the first frame may cause one, and its waveform shows why.
    loop.keep_results();
    log_line(fault.what());
    return testbed::kFaultStatus;
  }
}

}  // namespace nicasim::feed
