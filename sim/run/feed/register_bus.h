#pragma once

#include <cstdint>

#include "driver/card/seams.h"
#include "sim/core/register_target.h"
#include "sim/systemc/systemc_scheduler.h"

namespace nicasim::feed {

// Each access runs the simulation until it has crossed the FPGA's bus.
class BlockingBus final : public card::RegisterBus {
 public:
  BlockingBus(SystemcScheduler& scheduler, RegisterTarget& fpga)
      : scheduler_(scheduler), fpga_(fpga) {}

  std::uint32_t read(std::uint32_t address) override;
  void write(std::uint32_t address, std::uint32_t value) override;

 private:
  void await(const bool& done);

  SystemcScheduler& scheduler_;
  RegisterTarget& fpga_;
};

}  // namespace nicasim::feed
