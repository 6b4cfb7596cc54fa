// One simulated FPGA on the wire between two real interfaces, in front of a real host.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "sim/config/testbed.h"
#include "sim/models/fpga/fpga_device.h"

namespace nicasim::testbed {

struct InlineConfig {
  struct RemoteAccess {
    std::string endpoint;  // HOST:PORT
    std::string key_file;  // created if it is missing
  };

  std::string host_side;
  std::string net_side;
  fpga::FpgaConfig fpga;
  std::optional<RemoteAccess> remote;
  Outputs outputs;
};

// Runs until a signal asks it to end. `on_ready` gets the address at which a manager finds the
// card. Throws on any failure, after completing the outputs.
void run_inline(const InlineConfig& config,
                const std::function<void(const std::string& card)>& on_ready);

}  // namespace nicasim::testbed
