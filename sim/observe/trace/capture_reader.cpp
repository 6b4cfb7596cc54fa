#include "sim/observe/trace/capture_reader.h"

#include <endian.h>
#include <fmt/core.h>
#include <libdeflate.h>

#include <cerrno>
#include <cstring>
#include <system_error>

#include "sim/core/frame.h"
#include "sim/observe/trace/link_layer.h"
#include "sim/observe/trace/record_source.h"

namespace nicasim::trace {
namespace {

constexpr std::size_t kFcsBytes = 4;

std::unique_ptr<RecordSource> open_source(const std::filesystem::path& path) {
  InputFile file = open_input(path);
  const int first_byte = std::fgetc(file.get());
  if (const int error = errno; std::ferror(file.get()) != 0) {
    throw std::system_error(error, std::generic_category(), "cannot read " + path.string());
  }
  try {
    if (first_byte == EOF) throw BadFormat("it is empty");
    std::ungetc(first_byte, file.get());
    // No variant of pcap starts with this byte.
    constexpr int kPcapngFirstByte = static_cast<int>(pcapng::Block::kSectionHeader) & 0xff;
    return first_byte == kPcapngFirstByte ? open_pcapng(std::move(file))
                                          : open_pcap(std::move(file));
  } catch (const std::runtime_error& error) {
    throw std::runtime_error(fmt::format(
        "{} is not a pcap or pcapng capture: {}. Wireshark's `editcap -F pcapng IN OUT` "
        "converts other capture formats",
        path.string(), error.what()));
  }
}

// Most captures that keep the FCS do not say so. Four other bytes match once in 2^32 frames.
bool ends_with_fcs(std::span<const std::uint8_t> frame) {
  if (frame.size() < kPaddedFrameBytes + kFcsBytes) return false;
  const std::size_t covered = frame.size() - kFcsBytes;
  std::uint32_t fcs = 0;
  std::memcpy(&fcs, &frame[covered], kFcsBytes);
  return le32toh(fcs) == ::libdeflate_crc32(0, frame.data(), covered);
}

}  // namespace

CaptureReader::CaptureReader(std::filesystem::path path)
    : path_(std::move(path)), source_(open_source(path_)) {}

CaptureReader::~CaptureReader() = default;

std::optional<CapturedFrame> CaptureReader::next() {
  while (const std::optional<Record> record = next_record()) {
    ++records_;
    if (auto bytes = whole_frame(*record)) {
      return CapturedFrame{record->timestamp, std::move(*bytes)};
    }
  }
  source_.reset();
  return std::nullopt;
}

std::optional<Record> CaptureReader::next_record() {
  try {
    if (source_) return source_->next();
  } catch (const CutShort&) {
    early_end_ = fmt::format(
        "the file is truncated after frame {}, and is read up to there. Stop the capture before "
        "copying its file, or copy it again",
        records_);
  } catch (const BadFormat& error) {
    damaged_ = true;
    early_end_ = fmt::format(
        "the file is damaged after frame {} ({}), and is read up to there. Copy it again, in "
        "binary mode, or try pcapfix",
        records_, error.what());
  }
  return std::nullopt;
}

std::optional<std::vector<std::uint8_t>> CaptureReader::whole_frame(const Record& record) {
  const std::size_t length = std::max(record.original_length, record.bytes.size());
  std::size_t fcs_bytes = std::min(record.fcs_bytes, length);
  if (record.bytes.size() < length - fcs_bytes) {
    skip(snapped_, fmt::format("keeps {} of {} bytes", record.bytes.size(), length));
    return std::nullopt;
  }
  if (fcs_bytes == 0 && record.link_type == LinkType::kEthernet && ends_with_fcs(record.bytes)) {
    fcs_bytes = kFcsBytes;
  }

  auto frame = to_ethernet(record.link_type, record.bytes.first(length - fcs_bytes));
  if (!frame) {
    skip(not_ethernet_, fmt::format("has link type '{}'", describe(record.link_type)));
    return std::nullopt;
  }
  if (frame->size() < kMinFrameBytes || frame->size() > kMaxFrameBytes) {
    skip(frame->size() < kMinFrameBytes ? runts_ : oversized_,
         fmt::format("has {} bytes", frame->size()));
    return std::nullopt;
  }
  if (fcs_bytes != 0) ++fcs_removed_;
  return frame;
}

void CaptureReader::skip(Skipped& kind, const std::string& detail) const {
  if (kind.count++ == 0) kind.example = fmt::format("frame {} {}", records_, detail);
}

Counters CaptureReader::counters() const {
  return counters_of(CaptureCounters{.records = records_,
                                     .fcs_removed = fcs_removed_,
                                     .cut_by_snap_length = snapped_.count,
                                     .oversized = oversized_.count,
                                     .runt = runts_.count,
                                     .not_ethernet = not_ethernet_.count});
}

std::vector<std::string> CaptureReader::problems() const {
  std::vector<std::string> lines;
  const auto explain = [&](const Skipped& kind, std::string_view cause, std::string_view fix) {
    if (kind.count == 0) return;
    lines.push_back(fmt::format("{}: skipped {} of {} frames: {} ({}). {}", path_.string(),
                                kind.count, records_, cause, kind.example, fix));
  };
  explain(snapped_, "cut by the capture's snap length",
          "Capture whole frames, with `tcpdump -s 0`");
  explain(oversized_, fmt::format("oversized, above the limit of {} bytes", kMaxFrameBytes),
          "Segmentation offload makes such frames: capture after `ethtool -K IFACE tso off gso off "
          "gro off lro off`, with an MTU of at most 9000");
  explain(runts_, "shorter than an Ethernet header",
          "Remove them with `tcpdump -r IN -w OUT greater 14`");
  explain(not_ethernet_, "not traffic that Ethernet carries",
          "Capture on an Ethernet interface, or with `tcpdump -i any`");
  if (!early_end_.empty()) lines.push_back(fmt::format("{}: {}", path_.string(), early_end_));
  return lines;
}

}  // namespace nicasim::trace
