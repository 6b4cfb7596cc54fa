#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>

#include "sim/core/stats.h"
#include "sim/fabric/link.h"
#include "sim/replay/instruments.h"
#include "sim/report/timeline.h"
#include "sim/testbed/config.h"
#include "sim/testbed/run_directory.h"
#include "sim/trace/pcapng_writer.h"

namespace nicasim::testbed {

// Writes those of the waveform, the recording, the capture and the statistics that were asked for.
// It must outlive the models.
class Recorder {
 public:
  Recorder(const Outputs& outputs, const RunDirectory& directory,
           std::span<const traffic::Flow> flows = {});

  fpga::RtlContext& rtl() { return instruments_.rtl(); }
  void capture(fabric::Link& link, const std::string& name);
  void follow(fpga::FpgaDevice& fpga, const std::string& name);
  // Makes the capture and the recording so far readable by others.
  void flush();

  // Calls `simulate`, then completes the files, even if it throws.
  void record(const std::function<void()>& simulate, const std::function<Stats()>& collect_stats);

 private:
  const Outputs& outputs_;
  const RunDirectory& directory_;
  std::span<const traffic::Flow> flows_;
  replay::Instruments instruments_;
  std::optional<trace::PcapngWriter> capture_;
  std::optional<report::Timeline> timeline_;
};

}  // namespace nicasim::testbed
