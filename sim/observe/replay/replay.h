// Runs a whole recording again, and says how that compares with it.
#pragma once

#include <filesystem>
#include <functional>
#include <iosfwd>
#include <optional>
#include <string>
#include <vector>

#include "sim/config/instruments.h"

namespace nicasim::replay {

struct ReplayConfig {
  std::filesystem::path recording;    // the folder of the run
  std::vector<std::string> ikernels;  // each replaces one that was recorded
  bool no_skip = false;
  Time end = Time::max();

  std::optional<std::filesystem::path> out;
  InstrumentOptions instruments;
  bool pcap = false;
};

// Is told now and then how far a replay has come, and ends it early by returning false.
using GoOn = std::function<bool(Time simulated, std::uint64_t cycles_evaluated)>;

// Returns whether every port did as recorded, and writes a verdict for each FPGA. Damage throws
// std::invalid_argument and a failed assertion fpga::RtlFault, with the files complete up to there.
bool replay(const ReplayConfig& config, std::ostream& verdicts, const GoOn& go_on);

}  // namespace nicasim::replay
