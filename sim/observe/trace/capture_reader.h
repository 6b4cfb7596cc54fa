#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "sim/core/declared_counters.h"

namespace nicasim::trace {

struct CaptureCounters {
  NICASIM_COUNTER(records, "records", "Records that were read.");
  NICASIM_COUNTER(fcs_removed, "fcs_removed", "Frames whose FCS was removed.");
  NICASIM_COUNTER(cut_by_snap_length, "skipped.cut_by_snap_length",
                  "Records that hold only a part of their frame.");
  NICASIM_COUNTER(
      oversized, "skipped.oversized",
      "Records that are longer than a link can carry, as segmentation offload makes them.");
  NICASIM_COUNTER(runt, "skipped.runt", "Records that are shorter than an Ethernet header.");
  NICASIM_COUNTER(not_ethernet, "skipped.not_ethernet",
                  "Records of traffic that Ethernet does not carry.");
};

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
