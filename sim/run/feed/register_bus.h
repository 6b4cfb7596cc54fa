#pragma once

#include <cstdint>

#include "driver/card/seams.h"
#include "sim/models/fpga/fpga_device.h"
#include "sim/systemc/systemc_scheduler.h"

namespace nicasim::feed {

// Each access runs the simulation until it has crossed the FPGA's bus.
class BlockingBus final : public card::RegisterBus {
 public:
  BlockingBus(SystemcScheduler& scheduler, fpga::FpgaDevice& fpga)
      : scheduler_(scheduler), fpga_(fpga) {}

  std::uint32_t read(std::uint32_t address) override;
  void write(std::uint32_t address, std::uint32_t value) override;

 private:
  void await(const bool& done);

  SystemcScheduler& scheduler_;
  fpga::FpgaDevice& fpga_;
};

}  // namespace nicasim::feed
