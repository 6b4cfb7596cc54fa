// The two things the manager needs from the world below it. Each has a simulated side
// (simulated_card.h) and a real one (innova_card.h, kernel_qps.h).
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>

namespace nicasim::card {

// The FPGA's AXI-Lite port. An access has finished when the call returns. A bus that can no longer
// reach the card throws CardLost.
class RegisterBus {
 public:
  virtual ~RegisterBus() = default;
  virtual std::uint32_t read(std::uint32_t address) = 0;
  virtual void write(std::uint32_t address, std::uint32_t value) = 0;
};

class QpDirectory {
 public:
  virtual ~QpDirectory() = default;
  // The process that created the queue pair, if there is one of that number.
  virtual std::optional<pid_t> owner_of(std::uint32_t qp_number) = 0;
};

}  // namespace nicasim::card
