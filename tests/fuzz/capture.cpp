// Capture files: pcap and pcapng, gzipped or not.
#include <zlib.h>

#include <stdexcept>

#include "sim/observe/trace/capture_reader.h"
#include "sim/observe/trace/pcap_writer.h"
#include "sim/observe/trace/pcapng_writer.h"
#include "tests/fuzz/fuzz.h"

namespace nicasim::fuzz {
namespace {

Buffer gzipped(const Buffer& bytes) {
  const MemoryFile file;
  gzFile packer = ::gzopen(file.path().c_str(), "wb");
  ::gzwrite(packer, bytes.data(), bytes.size());
  ::gzclose(packer);
  return file.content();
}

}  // namespace

void run(View input) {
  const MemoryFile file(input);
  std::optional<trace::CaptureReader> reader;
  try {
    reader.emplace(file.path());
  } catch (const std::runtime_error&) {
    return;
  }
  while (const std::optional<trace::CapturedFrame> frame = reader->next()) {
    check(frame->bytes.size() >= kMinFrameBytes && frame->bytes.size() <= kMaxFrameBytes,
          "every frame fits a link");
  }
  check(reader->problems().size() >= (reader->damaged() ? 1 : 0), "damage is explained");
}

std::vector<Buffer> seeds() {
  const Frame frame{.bytes = Buffer(kPaddedFrameBytes + 4, 0x45), .id = 1};
  const MemoryFile classic;
  trace::PcapWriter pcap(classic.path());
  pcap.write(Time(1000), frame);
  pcap.close();

  const MemoryFile modern;
  trace::PcapngWriter pcapng(modern.path());
  pcapng.write(pcapng.add_interface("first"), Time(1000), frame, "a comment");
  pcapng.write(pcapng.add_interface("second"), Time(2000), frame);
  pcapng.close();
  return {classic.content(), modern.content(), gzipped(modern.content())};
}

}  // namespace nicasim::fuzz
