#include "sim/run/feed/rig.h"

namespace nicasim::feed {
namespace {

void await(SystemcScheduler& scheduler, const bool& done) {
  if (!scheduler.run_until([&] { return done; })) {
    throw fpga::RtlFault("the FPGA went idle in the middle of a register access");
  }
}

}  // namespace

Rig::Rig(const fpga::FpgaConfig& config, const replay::InstrumentOptions& options,
         const std::filesystem::path& out)
    : instruments(options, out),
      fpga(instruments.rtl(), scheduler, kScope, config,
           {.to_host = to_host, .to_net = to_net, .pause_host = [this](bool paused) {
              from_host.set_paused(paused);
            }}) {
  from_host.connect(fpga.from_host());
  from_net.connect(fpga.from_net());
  instruments.start();
}

std::uint32_t Rig::read_register(std::uint32_t address) {
  std::uint32_t result = 0;
  bool done = false;
  fpga.read(address, [&](std::uint32_t value) {
    result = value;
    done = true;
  });
  await(scheduler, done);
  return result;
}

void Rig::write_register(std::uint32_t address, std::uint32_t value) {
  bool done = false;
  fpga.write(address, value, [&] { done = true; });
  await(scheduler, done);
}

}  // namespace nicasim::feed
