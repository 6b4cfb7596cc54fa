#include "sim/observe/trace/pcapng_writer.h"

#include <chrono>
#include <string>

#include "sim/observe/trace/formats.h"

namespace nicasim::trace {
namespace {

template <typename T>
std::string_view bytes_of(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

class BlockBuilder {
 public:
  template <typename T>
  BlockBuilder& field(T value) {
    body_ += bytes_of(value);
    return *this;
  }

  BlockBuilder& padded(std::string_view bytes) {
    body_ += bytes;
    body_.resize(pcapng::padded(body_.size()));
    return *this;
  }

  BlockBuilder& option(std::uint16_t code, std::string_view value) {
    return field(code).field(static_cast<std::uint16_t>(value.size())).padded(value);
  }

  void write(OutputFile& file, pcapng::Block type) {
    option(pcapng::kEndOfOptions, {});
    const auto length = static_cast<std::uint32_t>(body_.size() + pcapng::kBlockOverhead);
    file.write_struct(type);
    file.write_struct(length);
    file.write(body_);
    file.write_struct(length);
  }

 private:
  std::string body_;
};

}  // namespace

PcapngWriter::PcapngWriter(const std::filesystem::path& path) : file_(path) {
  constexpr std::uint16_t kMajorVersion = 1;
  constexpr std::uint16_t kMinorVersion = 0;
  constexpr std::int64_t kUnknownSectionLength = -1;
  BlockBuilder()
      .field(pcapng::kByteOrderMagic)
      .field(kMajorVersion)
      .field(kMinorVersion)
      .field(kUnknownSectionLength)
      .option(pcapng::kSectionApplication, "nicasim")
      .write(file_, pcapng::Block::kSectionHeader);
}

PcapngWriter::Interface PcapngWriter::add_interface(std::string_view name) {
  constexpr std::uint16_t kReserved = 0;
  constexpr std::uint8_t kDecimalDigits = 9;
  BlockBuilder()
      .field(LinkType::kEthernet)
      .field(kReserved)
      .field(kFullSnapLength)
      .option(pcapng::kInterfaceName, name)
      .option(pcapng::kInterfaceResolution, bytes_of(kDecimalDigits))
      .write(file_, pcapng::Block::kInterface);
  return Interface{interfaces_++};
}

void PcapngWriter::write(Interface interface, Time time, const Frame& frame,
                         std::string_view comment) {
  const std::uint64_t stamp = std::chrono::floor<std::chrono::nanoseconds>(time).count();
  const auto length = static_cast<std::uint32_t>(frame.bytes.size());
  BlockBuilder block;
  block.field(interface)
      .field(static_cast<std::uint32_t>(stamp >> 32))
      .field(static_cast<std::uint32_t>(stamp))
      .field(length)  // captured
      .field(length)  // on the wire
      .padded({reinterpret_cast<const char*>(frame.bytes.data()), length})
      .option(pcapng::kPacketId, bytes_of(std::uint64_t{frame.id}));
  if (!comment.empty()) block.option(pcapng::kComment, comment);
  block.write(file_, pcapng::Block::kEnhancedPacket);
}

}  // namespace nicasim::trace
