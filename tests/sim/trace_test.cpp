// Formats are checked against Wireshark's tools in tests/system. These are the cases that are too
// many to run a program for each.
#include <gmock/gmock.h>
#include <unistd.h>

#include <fstream>
#include <iterator>

#include "sim/observe/trace/capture_reader.h"
#include "sim/observe/trace/pcap_writer.h"
#include "sim/observe/trace/pcapng_writer.h"

namespace nicasim::trace {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;
using testing::ThrowsMessage;

enum class Format { kPcap, kPcapng };

// With every amount of padding that a pcapng block can need.
const std::vector<CapturedFrame> kFrames{{1ns, std::vector<std::uint8_t>(14, 1)},
                                         {1s, std::vector<std::uint8_t>(15, 2)},
                                         {1h + 7ns, std::vector<std::uint8_t>(16, 3)},
                                         {2400h + 1ns, std::vector<std::uint8_t>(17, 4)}};

void write_frames(Format format, const std::filesystem::path& path) {
  if (format == Format::kPcap) {
    PcapWriter writer(path);
    for (const CapturedFrame& frame : kFrames) writer.write(frame.timestamp, {frame.bytes});
    writer.close();
  } else {
    PcapngWriter writer(path);
    for (const CapturedFrame& frame : kFrames) {
      writer.write(writer.add_interface("cable"), frame.timestamp, {frame.bytes});
    }
    writer.close();
  }
}

class CaptureFile : public testing::TestWithParam<Format> {
 protected:
  CaptureFile() { write_frames(GetParam(), path_); }
  ~CaptureFile() override { ::unlink(path_.c_str()); }

  std::string load() const {
    std::ifstream file(path_, std::ios::binary);
    return {std::istreambuf_iterator<char>(file), {}};
  }

  // Empty if the file is refused outright.
  std::optional<CaptureReader>& reopen_as(const std::string& content) {
    std::ofstream(path_, std::ios::binary) << content;
    try {
      reader_.emplace(path_);
    } catch (const std::runtime_error& error) {
      EXPECT_THAT(error.what(), HasSubstr("is not a pcap or pcapng capture"));
    }
    return reader_;
  }

  const std::filesystem::path path_ = testing::TempDir() + "capture-" + std::to_string(::getpid());
  std::optional<CaptureReader> reader_;
};

TEST_P(CaptureFile, ReadsBackWhatWasWritten) {
  CaptureReader reader(path_);
  for (const CapturedFrame& expected : kFrames) {
    const CapturedFrame frame = reader.next().value();
    EXPECT_EQ(frame.timestamp, expected.timestamp);
    EXPECT_EQ(frame.bytes, expected.bytes);
  }
  EXPECT_FALSE(reader.next());
  EXPECT_THAT(reader.problems(), testing::IsEmpty());
}

TEST_P(CaptureFile, CutAnywhereGivesOnlyWholeFramesAndIsNotCalledDamaged) {
  const std::string whole = load();
  std::size_t frames = 0;
  for (std::size_t size = 0; size < whole.size(); ++size) {
    auto& reader = reopen_as(whole.substr(0, size));
    if (!reader) continue;
    for (frames = 0; const auto frame = reader->next(); ++frames) {
      EXPECT_EQ(frame->bytes, kFrames.at(frames).bytes) << "cut at " << size;
    }
    EXPECT_FALSE(reader->damaged()) << "cut at " << size;
  }
  EXPECT_EQ(frames, kFrames.size() - 1);
}

TEST_P(CaptureFile, AnyByteSpoiledStillGivesOnlyFramesThatFitAWire) {
  const std::string whole = load();
  for (std::size_t at = 0; at < whole.size(); ++at) {
    for (const char value : {'\x00', '\x04', '\x7f', '\xff'}) {
      auto& reader = reopen_as(std::string(whole).replace(at, 1, 1, value));
      if (!reader) continue;
      while (const auto frame = reader->next()) {
        EXPECT_GE(frame->bytes.size(), kMinFrameBytes) << "byte " << at;
        EXPECT_LE(frame->bytes.size(), kMaxFrameBytes) << "byte " << at;
      }
    }
  }
}

TEST_P(CaptureFile, AFullDiskIsReported) {
  EXPECT_THAT([] { write_frames(GetParam(), "/dev/full"); },
              ThrowsMessage<std::system_error>(HasSubstr("/dev/full: No space left on device")));
}

TEST(Pcapng, EndlessInterfacesAreDamage) {
  const std::string path = testing::TempDir() + "interfaces-" + std::to_string(::getpid());
  PcapngWriter writer(path);
  for (int count = 0; count <= 65536; ++count) writer.add_interface("");
  writer.close();
  CaptureReader reader(path);
  ::unlink(path.c_str());
  EXPECT_FALSE(reader.next());
  EXPECT_THAT(reader.problems(), testing::ElementsAre(HasSubstr("more than 65536 interfaces")));
}

INSTANTIATE_TEST_SUITE_P(Trace, CaptureFile, testing::Values(Format::kPcap, Format::kPcapng),
                         [](const auto& test) {
                           return test.param == Format::kPcap ? "Pcap" : "Pcapng";
                         });

}  // namespace
}  // namespace nicasim::trace
