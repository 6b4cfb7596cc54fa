// An FPGA with a driver on every port, beside the reference model.
#pragma once

#include <gtest/gtest.h>

#include <array>
#include <deque>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "sim/kit/card.h"
#include "sim/kit/scoreboard.h"
#include "sim/kit/streams.h"
#include "sim/models/fpga/bridge.h"
#include "sim/rtl/rtl_context.h"

namespace nicasim::kit {

// Inline, so that GoogleTest is linked into the test alone.
inline testing::AssertionResult verdict(const std::vector<std::string>& errors) {
  constexpr std::size_t kShown = 12;
  if (errors.empty()) return testing::AssertionSuccess();
  auto failure = testing::AssertionFailure() << errors.size() << " errors";
  for (std::size_t i = 0; i < std::min(kShown, errors.size()); ++i) failure << "\n  " << errors[i];
  return failure;
}

struct BenchConfig {
  double gaps = 0;    // the probability of a gap after each input beat
  double stalls = 0;  // of back-pressure in each cycle, on each output
  std::uint64_t seed = 1;
  bool skip_idle = true;
  // Every register and memory starts with random bits, which shows a missing reset; else zeros.
  std::optional<int> power_up_seed = 1;
  std::optional<std::filesystem::path> waves;
  // What the slots hold, as for --ikernel. Each is held against its NAME.model.so.
  std::vector<std::string> ikernels{"passthrough", "threshold", "echo"};
  fpga::DramConfig dram;
  fpga::DesignFactory design = fpga::make_fpga_design;
};

class Bench {
 public:
  // Makes the frame of that number for a direction.
  using FrameMaker = std::function<Bytes(Direction, std::size_t)>;

  explicit Bench(const BenchConfig& config = {});

  // Queues a frame at a port, whether or not the FPGA will have room for it. Returns its id.
  std::uint32_t offer(Direction direction, Bytes frame, Cycle not_before = 0);
  // Queues frames as a 100 Gb/s link would bring them, from now on.
  void offer_at_line_rate(Direction direction, std::size_t count,
                          const std::function<Bytes(std::size_t)>& make);
  // Sends `count` frames each way, as fast as they can go while no queue gets congested, and
  // drains. `meanwhile` is called every few cycles.
  void play(std::size_t count, const FrameMaker& make, const std::function<void()>& meanwhile = {});
  // The same in one direction.
  void play(Direction direction, std::size_t count, const std::function<Bytes(std::size_t)>& make);

  void run(Cycle cycles);
  // Keeps both outputs from accepting anything for that long.
  void block_outputs(Cycle cycles);
  // Runs until the inputs are empty, the FPGA is idle and no port has moved for a long while.
  void drain();

  // Drains. Then every frame and every counter must be as the model says.
  testing::AssertionResult matches_model() { return verdict(differences()); }
  // Drains. Frames may have been dropped, but each must be in a `drops` counter, and the rest
  // must have left whole and in order.
  testing::AssertionResult accounts_for_every_frame() { return verdict(unaccounted()); }
  // Reads each described register of an instance, in the FPGA and in the model.
  testing::AssertionResult registers_match(Instance instance) {
    return verdict(register_differences(instance));
  }

  // Those that are not 0.
  Counters counters();
  Cycle cycle() const { return bridge.cycle(); }

 private:
  struct Pending {
    Bytes frame;
    std::uint32_t id;
    Forecast forecast;
  };

  // The frames on their way to an ikernel, as of the last look at its counters.
  struct Backlog {
    std::deque<std::size_t> frames;  // their beats
    std::size_t beats = 0;
    std::uint32_t gone = 0;
  };

  Pending predict(Direction direction, Bytes frame);
  bool input_has_room(Direction direction, const Pending& pending);
  bool outputs_have_room(const Pending& pending) const;
  std::uint32_t enqueue(Direction direction, Pending pending, Cycle not_before);
  void play(std::array<std::size_t, 2> counts, const FrameMaker& make,
            const std::function<void()>& meanwhile);
  Cycle quiet_cycles(Cycle since) const;
  std::vector<std::string> settle();
  std::vector<std::string> differences();
  std::vector<std::string> unaccounted();
  std::vector<std::string> register_differences(Instance instance);

  std::unique_ptr<fpga::RtlContext> rtl_;
  std::uint32_t offered_ = 0;
  std::array<std::array<Backlog, 2>, hw::card::kSlots> backlogs_;

 public:
  std::array<StreamSource, 2> sources;  // by direction, like the sinks
  std::array<StreamSink, 2> sinks;
  fpga::Bridge bridge;
  Reference reference;
  Scoreboard scoreboard;
  Card card;
};

}  // namespace nicasim::kit
