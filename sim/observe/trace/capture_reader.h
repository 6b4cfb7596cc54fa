#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "sim/core/counters.h"

namespace nicasim::trace {

class RecordSource;
struct Record;

struct CapturedFrame {
  std::chrono::nanoseconds timestamp;  // since 1970, as recorded
  std::vector<std::uint8_t> bytes;     // Ethernet, without FCS
};

// Streams the frames of a pcap or pcapng file, gzipped or not. Records that cannot be put on a
// wire as they were sent are left out, counted and explained.
class CaptureReader {
 public:
  // Throws std::runtime_error if the file cannot be read or is no capture.
  explicit CaptureReader(std::filesystem::path path);
  ~CaptureReader();

  // Empty at the end of the file, and from where it is cut short or damaged.
  std::optional<CapturedFrame> next();

  // These describe what has been read so far.
  bool damaged() const { return damaged_; }
  Counters counters() const;
  // One line for each kind of problem, with its cause and its fix.
  std::vector<std::string> problems() const;

 private:
  struct Skipped {
    std::uint64_t count = 0;
    std::string example;
  };

  std::optional<Record> next_record();
  std::optional<std::vector<std::uint8_t>> whole_frame(const Record& record);
  void skip(Skipped& kind, const std::string& detail) const;

  std::filesystem::path path_;
  std::unique_ptr<RecordSource> source_;
  std::uint64_t records_ = 0;
  std::uint64_t fcs_removed_ = 0;
  Skipped snapped_, oversized_, runts_, not_ethernet_;
  std::string early_end_;
  bool damaged_ = false;
};

}  // namespace nicasim::trace
