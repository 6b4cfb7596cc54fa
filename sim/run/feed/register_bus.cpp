#include "sim/run/feed/register_bus.h"

#include "sim/rtl/rtl_context.h"

namespace nicasim::feed {

void BlockingBus::await(const bool& done) {
  if (!scheduler_.run_until([&] { return done; })) {
    throw fpga::RtlFault("the FPGA went idle in the middle of a register access");
  }
}

std::uint32_t BlockingBus::read(std::uint32_t address) {
  std::uint32_t result = 0;
  bool done = false;
  fpga_.read(address, [&](std::uint32_t value) {
    result = value;
    done = true;
  });
  await(done);
  return result;
}

void BlockingBus::write(std::uint32_t address, std::uint32_t value) {
  bool done = false;
  fpga_.write(address, value, [&] { done = true; });
  await(done);
}

}  // namespace nicasim::feed
