// The MAC around a user's design. In each cycle `sample` comes before the clock rises, and `drive`
// after it.
#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "sim/core/counters.h"
#include "sim/core/frame.h"
#include "sim/core/transmitter.h"
#include "sim/models/fpga/mac.h"
#include "sim/models/nic/pinout.h"

namespace nicasim::nic {

using fpga::Cycle;

// After this long without a beat, a design is taken to have done what it was going to do.
inline constexpr Cycle kInactiveCycles = 10'000;

// Frames into the design.
class RxStream {
 public:
  RxStream(std::string nic, const StreamPins& pins) : nic_(std::move(nic)), pins_(pins) {}

  void add(Frame frame, Cycle first_cycle);
  bool empty() const { return queue_.empty(); }
  // For a design that says it is idle.
  void forget_delivered() { recent_.clear(); }
  // Those that wait, and those that the design may still be working on.
  void for_each_frame(const FrameVisitor& visit) const;

  // Returns whether a beat moves.
  bool sample(Cycle now);
  void drive(Cycle now);

  Counters counters() const;

 private:
  struct Arrival {
    Frame frame;
    Cycle first_cycle;
  };

  std::string nic_;
  StreamPins pins_;
  std::deque<Arrival> queue_;
  std::size_t queued_bytes_ = 0;
  std::size_t offset_ = 0;  // the end of the beat that is offered
  std::optional<Cycle> offered_in_;
  // Kept for kInactiveCycles, so that the sender's timeout does not overtake a slow design's
  // answer.
  std::deque<std::pair<Cycle, Frame>> recent_;
  bool warned_of_stall_ = false;

  std::uint64_t delivered_ = 0;
  std::uint64_t overflows_ = 0;
};

// Frames out of the design. A broken rule throws fpga::RtlFault.
class TxStream {
 public:
  struct Settings {
    Time clock_period;
    std::size_t longest_frame;
    fpga::Stalls stalls;
  };

  TxStream(std::string nic, const StreamPins& pins, const Settings& settings, Transmitter& wire)
      : nic_(std::move(nic)), pins_(pins), settings_(settings), wire_(wire) {}

  bool empty() const { return !pins_.valid.is_high(); }

  // Returns whether a beat moves.
  bool sample(Cycle now);
  void drive(Cycle now);

  Counters counters() const;

 private:
  struct Beat {
    std::array<std::uint8_t, fpga::kBeatBytes> data{};  // zero where tkeep is low
    std::uint64_t keep;
    bool last;
    bool is_bad;
  };

  Beat read_beat(Cycle now) const;
  void check_unchanged(const Beat& beat, Cycle now) const;
  void accept(const Beat& beat, Cycle now);
  [[noreturn]] void fail(const Pin& pin, Cycle now, const std::string& rule) const;

  std::string nic_;
  StreamPins pins_;
  Settings settings_;
  Transmitter& wire_;
  std::optional<Beat> waiting_;
  std::vector<std::uint8_t> bytes_;

  std::uint64_t sent_ = 0;
  std::uint64_t aborted_ = 0;
};

}  // namespace nicasim::nic
