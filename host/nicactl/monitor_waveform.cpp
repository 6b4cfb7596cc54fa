#include "host/nicactl/monitor_waveform.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <utility>

namespace nicasim::nicactl {
namespace {

// In picoseconds, the longest stamps would not fit in 64 bits.
constexpr std::uint64_t kTickPicoseconds = 100;
constexpr std::uint64_t kTicksPerCycle = kCyclePicoseconds / kTickPicoseconds;

struct Scope {
  std::map<std::string, Scope> scopes;
  std::string wires;

  void declare(const std::string& dotted_name, std::size_t code) {
    const std::size_t dot = dotted_name.find('.');
    if (dot == std::string::npos) {
      wires += fmt::format("$var wire 1 e{} {} $end\n", code, dotted_name);
    } else {
      scopes[dotted_name.substr(0, dot)].declare(dotted_name.substr(dot + 1), code);
    }
  }

  std::string text(const std::string& name) const {
    std::string all = fmt::format("$scope module {} $end\n{}", name, wires);
    for (const auto& [inner_name, inner] : scopes) all += inner.text(inner_name);
    return all + "$upscope $end\n";
  }
};

}  // namespace

std::string as_vcd(const Recording& recording) {
  const std::size_t trigger = recording.events.size();
  Scope top;
  top.declare("trigger", trigger);
  for (std::size_t code = 0; code < trigger; ++code) top.declare(recording.events[code].name, code);
  std::string text =
      fmt::format("$version nicactl $end\n$timescale {}ps $end\n{}$enddefinitions $end\n",
                  kTickPicoseconds, top.text("monitor"));

  std::vector<std::optional<bool>> levels(trigger + 1);
  const auto show_from = [&](std::uint64_t edge, const abi::MonitorLines& lines, bool triggers) {
    text += fmt::format("#{}\n", edge * kTicksPerCycle);
    for (std::size_t code = 0; code <= trigger; ++code) {
      const bool level = code == trigger ? triggers : holds(lines, recording.events[code]);
      if (std::exchange(levels[code], level) != level)
        text += fmt::format("{:d}e{}\n", level, code);
    }
  };

  std::uint64_t shown = std::max<std::uint64_t>(recording.entries.at(0).cycle, 2) - 2;
  for (const abi::MonitorEntry& entry : recording.entries) {
    if (entry.cycle - 1 != shown) show_from(shown, {}, false);
    show_from(entry.cycle - 1, entry.lines, entry.cycle == recording.trigger_cycle);
    shown = entry.cycle;
  }
  show_from(shown, {}, false);
  show_from(shown + 1, {}, false);
  return text;
}

std::string as_view(const Recording& recording) {
  constexpr std::uint64_t kCyclesBefore = 40;
  const std::uint64_t first = recording.entries.at(0).cycle;
  const std::uint64_t marked = recording.trigger_cycle.value_or(first);
  const std::uint64_t start = marked - std::min(marked, kCyclesBefore);
  // GTKWave counts in picoseconds here, whatever the file's tick.
  std::string text = fmt::format(
      "[timestart] {}\n[size] 1600 900\n*-15.8 {}\n[signals_width] 360\n@28\nmonitor.trigger\n",
      start * kCyclePicoseconds, (marked - 1) * kCyclePicoseconds);
  for (const hw::EventLine& event : recording.events) {
    if (std::ranges::any_of(recording.entries,
                            [&](const auto& entry) { return holds(entry.lines, event); })) {
      text += fmt::format("+{{{0}}} monitor.{0}\n", event.name);
    }
  }
  return text;
}

}  // namespace nicasim::nicactl
