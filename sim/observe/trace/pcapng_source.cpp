// libpcap stops at an interface whose link type or snap length differs from the first one's, which
// is what mergecap and multi-interface captures produce, and it ignores declared FCS lengths.
// So pcapng is read here.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <limits>
#include <vector>

#include "sim/observe/trace/record_source.h"

namespace nicasim::trace {
namespace {

using Bytes = std::span<const std::uint8_t>;
using pcapng::Block;

constexpr std::size_t kMaxBlockBytes = 16 << 20;
constexpr std::size_t kMaxInterfaces = 65536;  // in one section

// Takes fields off the front of a block, in the byte order of its section.
class Fields {
 public:
  Fields(Bytes bytes, bool swapped) : rest_(bytes), swapped_(swapped) {}

  Bytes take_bytes(std::size_t size) {
    if (size > rest_.size()) throw BadFormat("a block is shorter than what it claims to hold");
    const Bytes taken = rest_.first(size);
    rest_ = rest_.subspan(size);
    return taken;
  }

  Bytes take_padded(std::size_t size) { return take_bytes(pcapng::padded(size)).first(size); }

  template <typename T>
  T take() {
    std::array<std::uint8_t, sizeof(T)> raw{};
    std::memcpy(raw.data(), take_bytes(sizeof(T)).data(), sizeof(T));
    if (swapped_) std::reverse(raw.begin(), raw.end());
    T value;
    std::memcpy(&value, raw.data(), sizeof(T));
    return value;
  }

  template <typename Visitor>
  void take_options(Visitor visit) {
    while (!rest_.empty()) {
      const auto code = take<std::uint16_t>();
      if (code == pcapng::kEndOfOptions) return;
      visit(code, Fields(take_padded(take<std::uint16_t>()), swapped_));
    }
  }

 private:
  Bytes rest_;
  bool swapped_;
};

struct Interface {
  LinkType link_type{};
  std::uint32_t snap_length = 0;
  std::uint64_t ticks_per_second = 1'000'000;
  std::int64_t offset_seconds = 0;
  std::size_t fcs_bytes = 0;

  std::chrono::nanoseconds timestamp(std::uint64_t ticks) const {
    constexpr __int128 kPerSecond = std::nano::den;
    const __int128 count = ticks * kPerSecond / ticks_per_second + offset_seconds * kPerSecond;
    return std::chrono::nanoseconds(static_cast<std::int64_t>(
        std::clamp<__int128>(count, 0, std::numeric_limits<std::int64_t>::max())));
  }
};

// The top bit chooses between a power of two and a power of ten.
std::uint64_t ticks_per_second(std::uint8_t resolution) {
  const std::uint64_t base = (resolution & 0x80) != 0 ? 2 : 10;
  std::uint64_t ticks = 1;
  for (int exponent = resolution & 0x7f; exponent > 0; --exponent) {
    if (__builtin_mul_overflow(ticks, base, &ticks)) {
      throw BadFormat("an interface has an impossible timestamp resolution");
    }
  }
  return ticks;
}

Interface parse_interface(Fields fields) {
  Interface interface;
  interface.link_type = fields.take<LinkType>();
  fields.take<std::uint16_t>();  // reserved
  interface.snap_length = fields.take<std::uint32_t>();
  fields.take_options([&](std::uint16_t code, Fields value) {
    if (code == pcapng::kInterfaceResolution) {
      interface.ticks_per_second = ticks_per_second(value.take<std::uint8_t>());
    } else if (code == pcapng::kInterfaceTimeOffset) {
      interface.offset_seconds = value.take<std::int64_t>();
    } else if (code == pcapng::kInterfaceFcsLength) {
      // Some writers count bits and others bytes.
      const auto length = value.take<std::uint8_t>();
      interface.fcs_bytes = length < 8 ? length : length / 8;
    }
  });
  return interface;
}

class PcapngSource final : public RecordSource {
 public:
  explicit PcapngSource(InputFile file) : file_(std::move(file)) {
    if (read_block() != Block::kSectionHeader) throw BadFormat("unknown file format");
    start_section();
  }

  std::optional<Record> next() override {
    while (const std::optional<Block> type = read_block()) {
      switch (*type) {
        case Block::kSectionHeader:
          start_section();
          break;
        case Block::kInterface:
          if (interfaces_.size() == kMaxInterfaces) {
            throw BadFormat(fmt::format("it describes more than {} interfaces", kMaxInterfaces));
          }
          interfaces_.push_back(parse_interface(body()));
          break;
        case Block::kEnhancedPacket:
        case Block::kObsoletePacket:
          return parse_packet(*type);
        case Block::kSimplePacket:
          return parse_simple_packet();
        default:  // names, statistics, secrets
          break;
      }
    }
    return std::nullopt;
  }

 private:
  // False if the file ends before the first byte.
  bool read(std::span<std::uint8_t> buffer) {
    const std::size_t count = std::fread(buffer.data(), 1, buffer.size(), file_.get());
    if (count == buffer.size()) return true;
    if (std::ferror(file_.get()) != 0) throw BadFormat(std::strerror(errno));
    if (count != 0) throw CutShort();
    return false;
  }

  std::optional<Block> read_block() {
    // The shortest block reaches as far as a section's byte-order mark.
    block_.resize(pcapng::kBlockOverhead);
    if (!read(block_)) return std::nullopt;
    if (Fields(block_, false).take<Block>() == Block::kSectionHeader) {
      learn_byte_order(Bytes(block_).last(4));
    } else if (!in_section_) {
      throw BadFormat("unknown file format");
    }

    Fields head(block_, swapped_);
    const auto type = head.take<Block>();
    const auto length = head.take<std::uint32_t>();
    if (length < pcapng::kBlockOverhead || length > kMaxBlockBytes || length % 4 != 0) {
      throw BadFormat(fmt::format("a block claims a length of {} bytes", length));
    }
    block_.resize(length);
    if (!read(std::span(block_).subspan(pcapng::kBlockOverhead))) throw CutShort();
    if (Fields(Bytes(block_).last(4), swapped_).take<std::uint32_t>() != length) {
      throw BadFormat("the two lengths of a block differ");
    }
    return type;
  }

  void learn_byte_order(Bytes mark) {
    swapped_ = Fields(mark, false).take<std::uint32_t>() != pcapng::kByteOrderMagic;
    if (Fields(mark, swapped_).take<std::uint32_t>() != pcapng::kByteOrderMagic) {
      throw BadFormat("a section has no byte-order mark");
    }
  }

  Fields body() const {
    return {Bytes(block_).subspan(8, block_.size() - pcapng::kBlockOverhead), swapped_};
  }

  void start_section() {
    Fields fields = body();
    fields.take<std::uint32_t>();  // byte-order mark
    if (const auto version = fields.take<std::uint16_t>(); version != 1) {
      throw BadFormat(fmt::format("pcapng version {} is unknown", version));
    }
    in_section_ = true;
    interfaces_.clear();
  }

  const Interface& interface_at(std::uint32_t index) const {
    if (index >= interfaces_.size()) {
      throw BadFormat(fmt::format("a frame names interface {}, which is not described", index));
    }
    return interfaces_[index];
  }

  Record parse_packet(Block type) {
    Fields fields = body();
    const bool obsolete = type == Block::kObsoletePacket;
    const Interface& interface =
        interface_at(obsolete ? fields.take<std::uint16_t>() : fields.take<std::uint32_t>());
    if (obsolete) fields.take<std::uint16_t>();  // drop count
    const std::uint64_t high_ticks = fields.take<std::uint32_t>();
    last_timestamp_ = interface.timestamp(high_ticks << 32 | fields.take<std::uint32_t>());
    const auto captured_length = fields.take<std::uint32_t>();
    const auto original_length = fields.take<std::uint32_t>();
    Record record{last_timestamp_, interface.link_type, fields.take_padded(captured_length),
                  original_length, interface.fcs_bytes};
    fields.take_options([&](std::uint16_t code, Fields value) {
      if (code != pcapng::kPacketFlags) return;
      const std::size_t fcs_bytes = value.take<std::uint32_t>() >> 5 & 0xf;
      if (fcs_bytes != 0) record.fcs_bytes = fcs_bytes;
    });
    return record;
  }

  // These have no time of their own.
  Record parse_simple_packet() const {
    Fields fields = body();
    const Interface& interface = interface_at(0);
    const auto length = fields.take<std::uint32_t>();
    const auto captured =
        interface.snap_length == 0 ? length : std::min(length, interface.snap_length);
    return {last_timestamp_, interface.link_type, fields.take_bytes(captured), length,
            interface.fcs_bytes};
  }

  InputFile file_;
  std::vector<std::uint8_t> block_;
  bool in_section_ = false;
  bool swapped_ = false;
  std::vector<Interface> interfaces_;
  std::chrono::nanoseconds last_timestamp_{};
};

}  // namespace

std::unique_ptr<RecordSource> open_pcapng(InputFile file) {
  return std::make_unique<PcapngSource>(std::move(file));
}

}  // namespace nicasim::trace
