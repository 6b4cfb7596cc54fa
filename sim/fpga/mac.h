// The Ethernet MACs around the FPGA, which turn frames in time into beats in cycles, and back.
#pragma once

#include <deque>
#include <memory>

#include "sim/core/frame.h"
#include "sim/core/transmitter.h"
#include "sim/fpga/beat.h"

namespace nicasim::fpga {

// Keeps the witnesses of frames while they are inside the RTL. Such frames always bypass, so they
// leave in the order they came, unless they are dropped.
class Witnesses {
 public:
  void keep(Frame& frame);
  void restore(Frame& frame);
  void clear() { kept_.clear(); }

 private:
  std::deque<std::pair<std::uint32_t, std::shared_ptr<void>>> kept_;
};

class ReceiveMac final : public BeatSource {
 public:
  explicit ReceiveMac(Witnesses& witnesses) : witnesses_(witnesses) {}

  void add(Frame frame, Cycle first_cycle);
  std::size_t queued_bytes() const { return queued_bytes_; }

  Cycle next_cycle() const override { return next_cycle_; }
  void pull(Cycle now, Beat& beat) override;

 private:
  struct Arrival {
    Frame frame;
    Cycle first_cycle;
  };

  Witnesses& witnesses_;
  std::deque<Arrival> queue_;
  Cycle next_cycle_ = kNever;
  std::size_t offset_ = 0;
  std::size_t queued_bytes_ = 0;
};

// Back-pressure at random, as a function of the cycle alone.
struct Stalls {
  double probability = 0;
  std::uint64_t seed = 0;

  bool at(Cycle cycle) const;
};

// The FPGA is faster than the wire, so this takes beats only while the wire has little waiting.
class TransmitMac final : public BeatSink {
 public:
  TransmitMac(Transmitter& wire, Time clock_period, Stalls stalls, Witnesses& witnesses)
      : wire_(wire), period_(clock_period), stalls_(stalls), witnesses_(witnesses) {}

  bool will_accept(Cycle now) override { return now >= ready_from_ && !stalls_.at(now); }
  void push(Cycle now, const Beat& beat) override;

 private:
  Transmitter& wire_;
  Time period_;
  Stalls stalls_;
  Witnesses& witnesses_;
  std::vector<std::uint8_t> bytes_;
  Cycle ready_from_ = 0;
};

}  // namespace nicasim::fpga
