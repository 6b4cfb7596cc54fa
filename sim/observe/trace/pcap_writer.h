#pragma once

#include <filesystem>

#include "sim/core/frame.h"
#include "sim/core/time.h"
#include "sim/observe/trace/output_file.h"

namespace nicasim::trace {

// A classic pcap file of Ethernet frames, stamped in nanoseconds of simulated time.
// Failures throw std::system_error.
class PcapWriter {
 public:
  explicit PcapWriter(const std::filesystem::path& path);

  void write(Time time, const Frame& frame);
  void close() { file_.close(); }

 private:
  OutputFile file_;
};

}  // namespace nicasim::trace
