#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <stdexcept>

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

  // Completes the waveform. The first model to be destroyed does this too, even after a fault.
  void close_waves();

  class Impl;
  Impl& impl() { return *impl_; }

 private:
  std::unique_ptr<Impl> impl_;
};

}  // namespace nicasim::fpga
