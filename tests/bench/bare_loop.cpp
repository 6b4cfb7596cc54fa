// The RTL in a plain loop, with no scheduler, links or files: the floor for the simulator's cost.
// Frames reach the threshold ikernel at 100 Gb/s. It fails unless all come out.

#include <algorithm>
#include <iostream>
#include <random>
#include <string>
#include <vector>

#include "sim/kit/card.h"
#include "sim/models/fpga/bridge.h"
#include "sim/rtl/rtl_context.h"

namespace {

using namespace nicasim;

constexpr std::size_t kFcsBytes = 4;
constexpr std::size_t kWireBytesPerCycle = 40;
constexpr std::size_t kDistinctFrames = 500;
constexpr std::uint16_t kFirstPort = 10000;

class Source final : public fpga::BeatSource {
 public:
  void add(const kit::Bytes& frame) {
    wire_bytes_ = frame.size() + kit::kWireOverheadBytes;
    for (std::size_t at = 0; at < frame.size(); at += fpga::kBeatBytes) {
      const std::size_t size = std::min(fpga::kBeatBytes, frame.size() - at);
      fpga::Beat beat{.keep = ~std::uint64_t{0} >> (fpga::kBeatBytes - size),
                      .last = at + size == frame.size()};
      std::copy_n(&frame[at], size, beat.data.begin());
      beats_.push_back(beat);
    }
  }

  // Returns the cycle by which all of them have been sent.
  fpga::Cycle send(std::size_t frames, fpga::Cycle from) {
    frames_ = frames;
    next_ = start_ = from;
    return due(frames);
  }

  fpga::Cycle next_cycle() const override { return next_; }

  void pull(fpga::Cycle /*now*/, fpga::Beat& beat) override {
    beat = beats_[index_];
    if (++index_ == beats_.size()) index_ = 0;
    if (beat.last) next_ = ++sent_ == frames_ ? fpga::kNever : due(sent_);
  }

 private:
  fpga::Cycle due(std::size_t frame) const {
    return start_ + frame * wire_bytes_ / kWireBytesPerCycle;
  }

  std::vector<fpga::Beat> beats_;
  std::size_t index_ = 0;
  std::size_t wire_bytes_ = 0;
  std::size_t frames_ = 0;
  std::size_t sent_ = 0;
  fpga::Cycle start_ = 0;
  fpga::Cycle next_ = fpga::kNever;
};

struct Sink final : fpga::BeatSink {
  bool will_accept(fpga::Cycle /*now*/) override { return true; }
  void push(fpga::Cycle /*now*/, const fpga::Beat& beat) override { frames += beat.last; }

  std::size_t frames = 0;
};

int run(std::size_t frame_bytes, std::size_t frames, std::size_t flows,
        std::vector<std::string> ikernels) {
  ikernels.insert(ikernels.begin(), "threshold");
  Source from_host;
  Source from_net;
  Sink to_host;
  Sink to_net;
  fpga::RtlContext rtl;
  fpga::Bridge bridge(rtl, {.ikernels = ikernels},
                      {.host = {from_host, to_host}, .net = {from_net, to_net}});
  kit::Reference unused(ikernels);
  kit::Card card(
      {[&](std::uint32_t address) { return bridge.read(address); },
       [&](std::uint32_t address, std::uint32_t value) { bridge.write(address, value); }},
      unused);
  card.enable();
  for (std::size_t flow = 0; flow < flows; ++flow) card.attach(kFirstPort + flow, kit::Instance{});

  std::mt19937 chance(1);
  for (std::size_t frame = 0; frame < kDistinctFrames; ++frame) {
    kit::Datagram datagram{
        .destination = {.port = static_cast<std::uint16_t>(kFirstPort + frame % flows)},
        .payload = kit::Bytes(frame_bytes - kit::kHeaderBytes - kFcsBytes)};
    std::generate(datagram.payload.begin(), datagram.payload.end(), std::ref(chance));
    from_net.add(kit::encode(datagram));
  }

  constexpr fpga::Cycle kDrainCycles = 1000;
  bridge.run_through(from_net.send(frames, bridge.cycle() + 1) + kDrainCycles);
  return to_host.frames == frames ? 0 : 1;
}

}  // namespace

int main(int count, char** words) try {
  if (count < 4)
    throw std::invalid_argument("usage: bare-loop FRAME_BYTES FRAMES FLOWS [IDLE_IKERNEL]...");
  return run(std::stoul(words[1]), std::stoul(words[2]), std::stoul(words[3]),
             {words + 4, words + count});
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
