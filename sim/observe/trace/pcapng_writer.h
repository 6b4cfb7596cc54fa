#pragma once

#include <cstdint>
#include <filesystem>
#include <string_view>

#include "sim/core/frame.h"
#include "sim/core/time.h"
#include "sim/observe/trace/output_file.h"

namespace nicasim::trace {

// A pcapng file of Ethernet frames seen at several places. Stamps are nanoseconds of simulated
// time, as in the waveform, and Frame::id shows as Wireshark's frame.packet_id.
// Failures throw std::system_error.
class PcapngWriter {
 public:
  enum class Interface : std::uint32_t {};

  explicit PcapngWriter(const std::filesystem::path& path);

  Interface add_interface(std::string_view name);
  void write(Interface interface, Time time, const Frame& frame, std::string_view comment = {});

  // Makes what was written so far readable by others.
  void flush() { file_.flush(); }
  void close() { file_.close(); }

 private:
  OutputFile file_;
  std::uint32_t interfaces_ = 0;
};

}  // namespace nicasim::trace
