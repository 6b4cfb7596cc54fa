#pragma once

#include <deque>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "sim/config/instruments.h"
#include "sim/observe/replay/journal.h"
#include "sim/observe/replay/replayer.h"
#include "sim/rtl/rtl_context.h"

namespace nicasim::replay {

// A waveform around the first trigger. Tracing every cycle just in case would be very slow, so
// each FPGA has a twin that replays it a little later: at the trigger, the twins have yet to run
// the cycles before it, and only they are traced.
class TriggeredWaves {
 public:
  TriggeredWaves(const WaveOptions& options, const std::filesystem::path& path);

  // The twins' context.
  fpga::RtlContext& rtl() { return rtl_; }

  void follow(fpga::Bridge& bridge, const fpga::BridgeConfig& config);
  void trigger(Trigger trigger, Time time, std::string_view what);
  // Completes the waveform, with as much of the time after the trigger as has passed.
  void close();

 private:
  struct Twin {
    std::unique_ptr<Journal> journal;
    std::deque<Block> blocks;
    std::unique_ptr<Replayer> replayer;
  };

  struct Event {
    Time time;
    std::string what;
  };

  void watch_events(fpga::Bridge& bridge, const fpga::BridgeConfig& config);
  void keep_up(Twin& twin, Time now);

  WaveOptions options_;
  fpga::RtlContext rtl_;
  std::deque<Twin> twins_;
  std::optional<Event> first_;
  bool closed_ = false;
};

}  // namespace nicasim::replay
