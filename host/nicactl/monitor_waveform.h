// What the event monitor recorded, as files for a waveform viewer.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "driver/abi/monitor_protocol.h"
#include "hw/event_lines.h"

namespace nicasim::nicactl {

inline constexpr std::uint64_t kCyclePicoseconds = 3200;

struct Recording {
  std::vector<hw::EventLine> events;  // those that were selected
  std::vector<abi::MonitorEntry> entries;
  std::optional<std::uint64_t> trigger_cycle;
};

inline bool holds(const abi::MonitorLines& lines, const hw::EventLine& event) {
  return (lines[event.source] >> event.bit & 1) != 0;
}

// Each event is a wire that is high for the cycle before the edge that counted it, as its cause is
// in a simulation's own waveform.
std::string as_vcd(const Recording& recording);

// GTKWave's list of the events that occurred, with the marker on the trigger.
std::string as_view(const Recording& recording);

}  // namespace nicasim::nicactl
