// The records of a capture file as they were saved, whatever its format.
#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <stdexcept>

#include "sim/observe/trace/formats.h"
#include "sim/observe/trace/input_file.h"

namespace nicasim::trace {

struct Record {
  std::chrono::nanoseconds timestamp;
  LinkType link_type;
  std::span<const std::uint8_t> bytes;  // valid until the next record is read
  std::size_t original_length;
  std::size_t fcs_bytes;  // as far as the file declares them
};

class CutShort : public std::runtime_error {
 public:
  CutShort() : std::runtime_error("it ends too early") {}
};

class BadFormat : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

class RecordSource {
 public:
  virtual ~RecordSource() = default;
  // Empty at the end of the file. Throws CutShort or BadFormat.
  virtual std::optional<Record> next() = 0;
};

// These read the file's header, and throw likewise.
std::unique_ptr<RecordSource> open_pcap(InputFile file);
std::unique_ptr<RecordSource> open_pcapng(InputFile file);

}  // namespace nicasim::trace
