#include "sim/cli/feed.h"

#include <unistd.h>

#include <cstdlib>
#include <memory>

#include "sim/cli/feed_instance.h"
#include "sim/cli/feed_options.h"
#include "sim/cli/stop_signal.h"
#include "sim/core/log.h"
#include "sim/core/progress_line.h"
#include "sim/core/result_files.h"
#include "sim/core/stats.h"
#include "sim/launch/process.h"
#include "sim/observe/report/timeline.h"
#include "sim/observe/trace/earlier_results.h"
#include "sim/observe/trace/output_directory.h"
#include "sim/observe/trace/pcapng_writer.h"
#include "sim/run/feed/player.h"
#include "sim/run/feed/recorder.h"
#include "sim/run/feed/rig.h"

namespace nicasim::cli {
namespace {

namespace fs = std::filesystem;

std::unique_ptr<feed::Input> open_input(const std::optional<fs::path>& path,
                                        const FeedOptions& options) {
  if (!path) return nullptr;
  for (const char* output : results::kFiles) {
    if (std::error_code absent; fs::equivalent(*path, options.out / output, absent)) {
      throw std::invalid_argument(
          fmt::format("the results would overwrite or displace the input {}; choose another --out",
                      path->string()));
    }
  }
  return std::make_unique<feed::Input>(*path, options.fix_checksums);
}

// The FPGA's counters tell which frames it would not steer. `path` is the direction they took.
void explain_bad_checksums(const feed::Input& input, const Counters& fpga,
                           const std::string& path) {
  const std::uint64_t bad_ip = fpga.at(path + ".bypass.bad_ip_checksum");
  const std::uint64_t bad_udp = fpga.at(path + ".bypass.bad_udp_checksum");
  if (bad_ip + bad_udp == 0) return;
  log("{}: frames with a wrong checksum bypassed the ikernel ({} IP, {} UDP). A capture taken with "
      "checksum offload looks like this; --fix-checksums mends it",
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

class FeedRun {
 public:
  FeedRun(const FeedOptions& options, std::unique_ptr<feed::Input> host_in,
          std::unique_ptr<feed::Input> net_in)
      : options_(options),
        host_in_(std::move(host_in)),
        net_in_(std::move(net_in)),
        out_(options.out),
        rig_(options.fpga, options.instruments, out_),
        instance_(rig_, options),
        to_host_(rig_.scheduler, out_ / results::kToHost),
        to_net_(rig_.scheduler, out_ / results::kToNet),
        player_(rig_.scheduler, rig_.from_host, rig_.from_net, options.tempo) {
    if (options.timeline) follow(timeline_.emplace());
    rig_.to_host.connect(to_host_);
    rig_.to_net.connect(to_net_);
    if (options.pcap) capture_links();
  }

  int run() {
    try {
      return play_and_finish();
    } catch (const fpga::RtlFault&) {
      if (timeline_) timeline_->write(out_);
      throw;
    }
  }

 private:
  int play_and_finish() {
    if (progress_.is_wanted()) hide_progress_when_suspended();
    if (options_.host_first) {
      play({host_in_.get(), nullptr, options_.passes});
      play({nullptr, net_in_.get(), options_.passes});
    } else {
      play({host_in_.get(), net_in_.get(), options_.passes});
    }
    ProgressLine::hide();
    const bool registers_read = stop_signal == 0 && instance_.print_registers();
    finish();

    if (stop_signal != 0) return 128 + stop_signal;
    const bool unusable = (host_in_ && host_in_->unusable()) || (net_in_ && net_in_->unusable());
    return registers_read && !unusable ? EXIT_SUCCESS : EXIT_FAILURE;
  }

  void follow(nicasim::report::Timeline& timeline) {
    timeline.follow(rig_.from_net, "from_net");
    timeline.follow(rig_.to_host, "to_host");
    timeline.follow(rig_.from_host, "from_host");
    timeline.follow(rig_.to_net, "to_net");
    timeline.follow(rig_.fpga, feed::Rig::kScope);
  }

  void capture_links() {
    trace::PcapngWriter& wire = wire_.emplace(out_ / results::kCapture);
    const auto capture = [&](fabric::Link& link, const char* name) {
      link.observe([&wire, interface = wire.add_interface(name)](const Frame& frame, Time arrival,
                                                                 auto... /*fate*/) {
        wire.write(interface, arrival, frame);
      });
    };
    capture(rig_.from_host, "h0.from_host");
    capture(rig_.from_net, "h0.from_net");
    capture(rig_.to_host, "h0.to_host");
    capture(rig_.to_net, "h0.to_net");
  }

  // Until the FPGA has nothing left to do.
  void play(feed::Playlist playlist) {
    const auto over = [this] { return stop_signal != 0 || rig_.scheduler.quiet(); };
    player_.play(std::move(playlist));
    while (!over()) {
      const std::uint64_t renewal = to_host_.frames() + FeedInstance::kCreditWindow / 4;
      rig_.scheduler.run_until([&] {
        if (progress_.is_due())
          progress_.update(rig_.scheduler.now(), rig_.fpga.cycles_evaluated());
        return over() || to_host_.frames() >= renewal;
      });
      if (!over()) instance_.renew_credit();
    }
    if (stop_signal == 0 && !player_.finished()) {
      throw fpga::RtlFault("the FPGA went idle while holding the host back");
    }
  }

  void finish() {
    to_host_.close();
    to_net_.close();
    if (wire_) wire_->close();
    rig_.instruments.close();
    Stats stats{.simulated_time = rig_.scheduler.now(),
                .cycles = rig_.fpga.cycles(),
                .cycles_evaluated = rig_.fpga.cycles_evaluated(),
                .counters = {{"from_host", rig_.from_host.counters().at("delivered")},
                             {"from_net", rig_.from_net.counters().at("delivered")},
                             {"to_host", to_host_.frames()},
                             {"to_net", to_net_.frames()}}};
    const Counters fpga = rig_.fpga.read_counters();
    stats.add("fpga", fpga);
    if (host_in_) report(*host_in_, stats, "host_in", fpga, "h2n");
    if (net_in_) report(*net_in_, stats, "net_in", fpga, "n2h");
    write_stats(out_ / results::kStats, stats);
    if (timeline_) timeline_->write(out_);

    if (player_.gaps_shortened() != 0) {
      log("shortened {} of the gaps between frames, because simulated time ends after 106 days. If "
          "the captures are from different dates, align them with `editcap -t SECONDS`, or use "
          "--host-first",
          player_.gaps_shortened());
    }
    log("{}frames in: {} from the host, {} from the network; out: {} to the host, {} to the "
        "network",
        stop_signal != 0 ? "interrupted; " : "", stats.counters["from_host"],
        stats.counters["from_net"], to_host_.frames(), to_net_.frames());
    list_drops(fpga);
    if (stop_signal == 0) explain_unread(fpga, rig_.fpga.ikernels().front().name);
  }

  static void report(const feed::Input& input, Stats& stats, std::string_view name,
                     const Counters& fpga, const std::string& path) {
    stats.add(name, input.counters());
    for (const std::string& problem : input.problems()) log_line(problem);
    explain_bad_checksums(input, fpga, path);
  }

  const FeedOptions& options_;
  std::unique_ptr<feed::Input> host_in_;
  std::unique_ptr<feed::Input> net_in_;
  fs::path out_;
  std::optional<nicasim::report::Timeline> timeline_;
  feed::Rig rig_;
  FeedInstance instance_;
  feed::Recorder to_host_;
  feed::Recorder to_net_;
  feed::Player player_;
  std::optional<trace::PcapngWriter> wire_;
  ProgressLine progress_{::getpgrp()};
};

int run_feed(const FeedOptions& options) {
  auto host_in = open_input(options.host_in, options);
  auto net_in = open_input(options.net_in, options);
  const UniqueFd lock = trace::claim_directory(options.out);
  trace::EarlierResults earlier(options.out);
  try {
    FeedRun run(options, std::move(host_in), std::move(net_in));
    earlier.run_has_started();
    return run.run();
  } catch (const fpga::RtlFault& fault) {
    // Even a register write before the first frame may cause one, and its waveform shows why.
    earlier.run_has_started();
    log_line(fault.what());
    return testbed::kFaultStatus;
  }
}

}  // namespace

int feed_command(const Arguments& arguments) {
  const std::optional<FeedOptions> options = parse_feed_options(arguments);
  if (!options) return EXIT_SUCCESS;
  catch_stop_signals();
  return run_feed(*options);
}

}  // namespace nicasim::cli
