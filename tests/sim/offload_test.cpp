// What a kernel really sends is checked by tshark in the system tests. These are the edges.
#include "sim/wire/offload.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <map>

namespace nicasim::wire {
namespace {

using Buffer = std::vector<std::uint8_t>;
using testing::ElementsAre;
using testing::IsEmpty;

constexpr std::size_t kIp = 14;
constexpr std::size_t kTcp = 34;
constexpr std::size_t kPayload = 54;

// With 250 bytes of data, a sequence number about to wrap, and CWR, ACK, PSH and FIN.
Buffer merged_tcp() {
  Buffer frame(kPayload + 250);
  frame[12] = 0x08;
  frame[kIp] = 0x45;
  frame[kIp + 9] = 6;
  std::fill_n(&frame[kTcp + 4], 4, 0xff);
  frame[kTcp + 12] = 0x50;
  frame[kTcp + 13] = 0x99;
  return frame;
}

TEST(Offloads, SegmentsShareOutTheSequenceAndTheFlags) {
  std::vector<std::uint64_t> sizes;
  std::vector<std::uint64_t> sequences;
  Buffer flags;
  for (const Buffer& segment : undo_offloads(merged_tcp(), {.segment_bytes = 100})) {
    sizes.push_back(segment.size() - kPayload);
    sequences.push_back(ByteReader(Bytes(segment).subspan(kTcp + 4)).number(4));
    flags.push_back(segment[kTcp + 13]);
  }
  EXPECT_THAT(sizes, ElementsAre(100, 100, 50));
  EXPECT_THAT(sequences, ElementsAre(0xffffffff, 99, 199));
  EXPECT_THAT(flags, ElementsAre(0x90, 0x10, 0x19));
}

TEST(Offloads, AMergedFrameCutShortInItsHeadersGivesNothing) {
  const Buffer frame = merged_tcp();
  for (std::size_t size = 0; size <= kPayload; ++size) {
    EXPECT_THAT(undo_offloads(Bytes(frame).first(size), {.segment_bytes = 100}), IsEmpty()) << size;
  }
}

TEST(Offloads, AMergedFrameWithImpossibleOrUnknownHeadersGivesNothing) {
  const std::map<std::size_t, std::uint8_t> changes{
      {12, 0x88}, {kIp, 0x44}, {kIp + 9, 47}, {kTcp + 12, 0x40}};
  for (const auto& [at, value] : changes) {
    Buffer frame = merged_tcp();
    frame[at] = value;
    EXPECT_THAT(undo_offloads(frame, {.segment_bytes = 100}), IsEmpty()) << at;
  }
}

TEST(Offloads, AChecksumMustLieWithinTheFrame) {
  const Buffer frame(60);
  EXPECT_EQ(undo_offloads(frame, {.checksum = {{.start = 40, .offset = 18}}}).size(), 1U);
  EXPECT_THAT(undo_offloads(frame, {.checksum = {{.start = 40, .offset = 19}}}), IsEmpty());
}

TEST(Offloads, AChecksumOfZeroIsSentAsAllOnesByUdpAlone) {
  Buffer frame(60);
  frame[56] = frame[57] = 0xff;
  const Buffer udp = undo_offloads(frame, {.checksum = {{.start = kTcp, .offset = 6}}}).at(0);
  EXPECT_EQ(ByteReader(Bytes(udp).subspan(kTcp + 6)).number(2), 0xffffU);
  const Buffer tcp = undo_offloads(frame, {.checksum = {{.start = kTcp, .offset = 16}}}).at(0);
  EXPECT_EQ(ByteReader(Bytes(tcp).subspan(kTcp + 16)).number(2), 0U);
}

}  // namespace
}  // namespace nicasim::wire
