// Drivers for the FPGA's Ethernet ports.
#pragma once

#include <deque>
#include <vector>

#include "sim/kit/traffic.h"
#include "sim/models/fpga/beat.h"

namespace nicasim::kit {

using fpga::Cycle;

constexpr std::size_t beats_in(std::size_t bytes) {
  return (bytes + fpga::kBeatBytes - 1) / fpga::kBeatBytes;
}

// A beat, and a cycle in which it was on a port: for an input the first, for an output the last.
struct Transfer {
  Cycle cycle;
  std::uint32_t id;

  bool operator==(const Transfer&) const = default;
};

// Sends frames with random gaps between beats, and garbage in the bytes that `keep` leaves out.
class StreamSource final : public fpga::BeatSource {
 public:
  StreamSource(double gap_probability, std::uint64_t seed)
      : gap_probability_(gap_probability), random_(seed) {}

  void add(Bytes frame, std::uint32_t id, Cycle not_before);
  bool empty() const { return queue_.empty(); }
  const std::vector<Transfer>& transfers() const { return transfers_; }

  Cycle next_cycle() const override;
  void pull(Cycle now, fpga::Beat& beat) override;

 private:
  struct Waiting {
    Bytes frame;
    std::uint32_t id;
    Cycle not_before;
  };

  double gap_probability_;
  Random random_;
  std::deque<Waiting> queue_;
  std::size_t offset_ = 0;
  Cycle gap_ends_ = 0;
  std::vector<Transfer> transfers_;
};

struct Delivery {
  Bytes frame;
  std::uint32_t id = 0;
  bool well_formed = true;  // one id throughout, and no byte missing before the end
};

// Collects frames under random back-pressure, in single cycles and in bursts.
class StreamSink final : public fpga::BeatSink {
 public:
  StreamSink(double stall_probability, std::uint64_t seed)
      : stall_probability_(stall_probability), seed_(seed) {}

  void block_until(Cycle cycle) { blocked_until_ = cycle; }
  std::vector<Delivery> take_deliveries();
  const std::vector<Transfer>& transfers() const { return transfers_; }

  bool will_accept(Cycle now) override;
  void push(Cycle now, const fpga::Beat& beat) override;

 private:
  double stall_probability_;
  std::uint64_t seed_;
  Cycle blocked_until_ = 0;
  Delivery partial_;
  std::vector<Delivery> deliveries_;
  std::vector<Transfer> transfers_;
};

// The cycles without a beat, between the first transfer and the last.
Cycle idle_cycles(const std::vector<Transfer>& transfers);

}  // namespace nicasim::kit
