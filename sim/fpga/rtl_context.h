#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <stdexcept>
#include <vector>

#include "sim/core/time.h"
#include "sim/fpga/model.h"

namespace nicasim::fpga {

// A failed assertion in the RTL. The message names the rule, the module and the cycle.
class RtlFault : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// What the Verilated models of one run share, their waveform included. It must outlive them.
class RtlContext {
 public:
  // The waveform opens with the first cycle, so every FPGA must exist before any runs.
  explicit RtlContext(std::optional<std::filesystem::path> waves = {});
  ~RtlContext();

  // Completes the waveform. The first FPGA to be destroyed does this too, even after a fault.
  void close_waves();

  // The rest is for the bridge.

  // Verilator finds its context through the thread, so this also makes it the thread's.
  VerilatedContext& activate();
  bool tracing() const { return waves_ != nullptr; }
  void add(Model& model);

  // Traces what came before a clock edge. Returns whether the edge can be traced: one waveform
  // holds all FPGAs, so it cannot if another has already gone past it.
  bool begin_edge(Time time, Time period);
  void trace_edge(Model& model) { raised_.push_back(&model); }

  // Throws the first RtlFault of the run, if the last cycle had it.
  void check(Cycle cycle);

 private:
  void dump_edge();

  std::unique_ptr<VerilatedContext> verilated_;
  std::unique_ptr<VerilatedFstC> waves_;
  std::filesystem::path path_;
  bool has_models_ = false;
  bool faulted_ = false;

  Time edge_{0};
  Time period_{2};
  std::vector<Model*> raised_;
};

}  // namespace nicasim::fpga
