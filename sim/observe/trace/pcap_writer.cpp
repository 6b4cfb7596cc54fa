#include "sim/observe/trace/pcap_writer.h"

#include <chrono>
#include <cstdint>

#include "sim/observe/trace/formats.h"

namespace nicasim::trace {
namespace {

struct FileHeader {
  std::uint32_t nanosecond_magic = 0xa1b23c4d;
  std::uint16_t major_version = 2;
  std::uint16_t minor_version = 4;
  std::uint64_t reserved = 0;
  std::uint32_t snap_length = kFullSnapLength;
  std::uint32_t link_type = static_cast<std::uint32_t>(LinkType::kEthernet);
};

struct RecordHeader {
  std::uint32_t seconds;
  std::uint32_t nanoseconds;
  std::uint32_t captured_length;
  std::uint32_t original_length;
};

}  // namespace

// Not through libpcap, whose pcap_dump() and pcap_dump_close() report no errors.
PcapWriter::PcapWriter(const std::filesystem::path& path) : file_(path) {
  file_.write_struct(FileHeader{});
}

void PcapWriter::write(Time time, const Frame& frame) {
  const auto seconds = std::chrono::floor<std::chrono::seconds>(time);
  const auto rest = std::chrono::floor<std::chrono::nanoseconds>(time - seconds);
  const auto length = static_cast<std::uint32_t>(frame.bytes.size());
  file_.write_struct(RecordHeader{.seconds = static_cast<std::uint32_t>(seconds.count()),
                                  .nanoseconds = static_cast<std::uint32_t>(rest.count()),
                                  .captured_length = length,
                                  .original_length = length});
  file_.write(frame.bytes.data(), length);
}

}  // namespace nicasim::trace
