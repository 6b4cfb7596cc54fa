#pragma once

#include <cstdint>
#include <filesystem>

#include "sim/models/fabric/link.h"
#include "sim/models/fpga/fpga_device.h"
#include "sim/observe/replay/instruments.h"
#include "sim/rtl/rtl_context.h"
#include "sim/systemc/systemc_scheduler.h"

namespace nicasim::feed {

// One FPGA with a cable on each side, and nothing at their far ends. No wall clock is involved, so
// a run repeats exactly.
struct Rig {
  // As in a live run, so that the same waveform views fit.
  static constexpr const char* kScope = "h0";

  Rig(const fpga::FpgaConfig& config, const replay::InstrumentOptions& options,
      const std::filesystem::path& out);

  // These run the simulation until the access has crossed the bus.
  std::uint32_t read_register(std::uint32_t address);
  void write_register(std::uint32_t address, std::uint32_t value);

  SystemcScheduler scheduler;
  fabric::FrameNumbers frame_numbers;
  fabric::Link from_host{scheduler, frame_numbers, {}};
  fabric::Link from_net{scheduler, frame_numbers, {}};
  fabric::Link to_host{scheduler, frame_numbers, {}};
  fabric::Link to_net{scheduler, frame_numbers, {}};
  replay::Instruments instruments;
  fpga::FpgaDevice fpga;
};

}  // namespace nicasim::feed
