#include "sim/observe/replay/replay.h"

#include <algorithm>
#include <deque>
#include <exception>
#include <ostream>
#include <set>

#include "sim/core/log.h"
#include "sim/core/result_files.h"
#include "sim/core/stats.h"
#include "sim/models/fpga/hardware_counters.h"
#include "sim/observe/replay/comparison.h"
#include "sim/observe/replay/exact_time.h"
#include "sim/observe/replay/instruments.h"
#include "sim/observe/replay/journal_file.h"
#include "sim/observe/replay/port_capture.h"
#include "sim/observe/replay/replayer.h"
#include "sim/observe/trace/earlier_results.h"
#include "sim/observe/trace/output_directory.h"
#include "sim/rtl/plugin/plugin.h"
#include "sim/rtl/rtl_context.h"

namespace nicasim::replay {
namespace {

namespace fs = std::filesystem;

// One FPGA of the recording, as it is to run now.
struct Source {
  explicit Source(const fs::path& path) : journal(path), config(journal.description().config) {}

  JournalReader journal;
  fpga::BridgeConfig config;
  std::set<std::size_t> replaced;  // slots
};

void replace_ikernel(Source& source, const std::string& replacement) {
  const hw::Ikernel& wanted = *fpga::load_plugins({replacement}).front()->description;
  const auto& slots = source.journal.description().slots;
  const auto found = std::ranges::find_if(slots, [&](const Description::Slot& slot) {
    return slot.name == wanted.name || slot.uuid == wanted.uuid || slots.size() == 1;
  });
  if (found == slots.end()) {
    std::string names;
    for (const auto& slot : slots) names += (names.empty() ? "" : ", ") + slot.name;
    throw std::invalid_argument(
        fmt::format("--ikernel: {} has the name or UUID of none of those recorded in {}: {}",
                    replacement, source.config.name, names));
  }
  const std::size_t slot = found - slots.begin();
  if (!source.replaced.insert(slot).second) {
    throw std::invalid_argument(
        fmt::format("--ikernel: {} is a second replacement for {}", replacement, found->name));
  }
  source.config.ikernels[slot] = replacement;
}

void check_ikernels(const fpga::BridgeConfig& config) {
  try {
    fpga::load_plugins(config.ikernels);
  } catch (const std::invalid_argument& error) {
    throw std::invalid_argument(
        fmt::format("an ikernel that {} ran needs a replacement from --ikernel, because {}",
                    config.name, error.what()));
  }
}

std::deque<Source> open_sources(const ReplayConfig& config) {
  std::deque<Source> sources;
  for (const fs::path& path : journals_in(config.recording)) {
    Source& source = sources.emplace_back(path);
    const auto namesakes = std::ranges::count(
        sources, source.config.name, [](const Source& other) { return other.config.name; });
    if (namesakes > 1) {
      throw std::invalid_argument(
          fmt::format("{} is a second journal of {}", path.string(), source.config.name));
    }
    if (config.no_skip) source.config.skip_idle = false;
    for (const std::string& replacement : config.ikernels) replace_ikernel(source, replacement);
    check_ikernels(source.config);
  }
  if (sources.empty()) {
    throw std::invalid_argument(
        fmt::format("there is no recording in {}: give the --out of a run that had --record",
                    config.recording.string()));
  }
  return sources;
}

UniqueFd claim_out(const ReplayConfig& config) {
  if (!config.out) return {};
  if (std::error_code absent; fs::equivalent(*config.out, config.recording, absent)) {
    throw std::invalid_argument("the results would overwrite the run's; choose another --out");
  }
  return trace::claim_directory(*config.out);
}

class ReplayedFpga {
 public:
  ReplayedFpga(Source& source, Instruments& instruments, trace::PcapngWriter* capture,
               const std::function<bool()>& interrupted)
      : source_(source),
        name_(source.config.name),
        comparison_([this, &instruments](const Difference& difference) {
          instruments.trigger({Trigger::Kind::kDifference}, time_of(difference.cycle),
                              fmt::format("the difference on {}.{}", name_, difference.port));
        }),
        ports_(source.config, capture),
        replayer_(
            instruments.rtl(), source.config,
            [&] { return interrupted() ? std::nullopt : source.journal.next(); },
            std::bind_front(&ReplayedFpga::preview, this)) {
    replayer_.bridge().tap(comparison_);
    replayer_.bridge().tap(ports_);
  }

  Replayer& replayer() { return replayer_; }
  bool same() const { return !comparison_.first_difference(); }

  std::string verdict() {
    const auto& difference = comparison_.first_difference();
    if (!difference) {
      return fmt::format("{}: as recorded through {}, in all {} transfers\n", name_,
                         moment(replayer_.bridge().cycle()), comparison_.matches());
    }
    return fmt::format("{}: the first difference is in {}, on {}\n  recorded: {}\n  replayed: {}\n",
                       name_, moment(difference->cycle), difference->port, difference->recorded,
                       difference->replayed);
  }

  void explain(bool faulted) {
    if (source_.journal.cut_off()) {
      log("the recording of {} is cut off after {}", name_, moment(source_.journal.last()));
    }
    if (recorded_fault_ <= replayer_.bridge().cycle() && !faulted) {
      log("{} had a fault in {} of the recorded run, and has none now", name_,
          moment(recorded_fault_));
    }
    if (!same() && source_.journal.description().release != NICASIM_VERSION) {
      log("another release of nicasim recorded {}, and its shell may have differed", name_);
    }
  }

  // This runs the FPGA on, so it comes last.
  void add_to(Stats& stats) {
    fpga::Bridge& bridge = replayer_.bridge();
    const std::string prefix = "hosts." + name_;
    stats.simulated_time = std::max(stats.simulated_time, time_of(bridge.cycle()));
    stats.cycles += bridge.cycle();
    stats.cycles_evaluated += bridge.cycles_evaluated();
    stats.add(prefix + ".ports", ports_.counters());
    ports_.stop_capturing();
    replayer_.drop_the_rest();
    stats.add(prefix + ".fpga", fpga::read_hardware_counters(bridge));
  }

 private:
  Time time_of(Cycle cycle) const { return source_.config.clock_period * cycle; }
  std::string moment(Cycle cycle) const {
    return fmt::format("cycle {} ({})", cycle, exact_time(time_of(cycle)));
  }

  void preview(const Record& record) {
    comparison_.expect(record);
    if (record.kind == Kind::kFault) recorded_fault_ = record.cycle;
  }

  Source& source_;
  std::string name_;
  Cycle recorded_fault_ = fpga::kNever;
  Comparison comparison_;
  PortCapture ports_;
  Replayer replayer_;
};

}  // namespace

bool replay(const ReplayConfig& config, std::ostream& verdicts, const GoOn& go_on) {
  std::deque<Source> sources = open_sources(config);
  const UniqueFd lock = claim_out(config);
  const fs::path out = config.out.value_or("");
  std::optional<trace::EarlierResults> earlier;
  if (config.out) earlier.emplace(out);
  Instruments instruments(config.instruments, out);
  std::optional<trace::PcapngWriter> capture;
  if (config.pcap) capture.emplace(out / results::kCapture);

  std::vector<Replayer*> replayers;
  const std::function<bool()> interrupted = [&] {
    std::uint64_t evaluated = 0;
    for (Replayer* replayer : replayers) evaluated += replayer->bridge().cycles_evaluated();
    return !go_on(sources[0].config.clock_period * replayers[0]->bridge().cycle(), evaluated);
  };
  std::deque<ReplayedFpga> fpgas;
  for (Source& source : sources) {
    fpgas.emplace_back(source, instruments, capture ? &*capture : nullptr, interrupted);
    replayers.push_back(&fpgas.back().replayer());
  }
  instruments.start();
  if (earlier) earlier->run_has_started();

  std::exception_ptr fault;
  try {
    Replayer::run(replayers, config.end);
  } catch (const fpga::RtlFault&) {
    fault = std::current_exception();
  }

  for (ReplayedFpga& fpga : fpgas) {
    verdicts << fpga.verdict() << std::flush;
    fpga.explain(fault != nullptr);
  }
  const bool same = std::ranges::all_of(fpgas, &ReplayedFpga::same);
  instruments.close();
  if (capture) capture->close();
  if (fault) std::rethrow_exception(fault);

  if (config.out) {
    Stats stats;
    for (ReplayedFpga& fpga : fpgas) fpga.add_to(stats);
    write_stats(out / results::kStats, stats);
  }
  return same;
}

}  // namespace nicasim::replay
