// What these models report in stats.json.
#pragma once

#include "sim/core/declared_counters.h"

namespace nicasim::fpga {

struct MacCounters {
  NICASIM_COUNTER(pauses_received, "pauses_received", "PFC frames that asked the MAC to pause.");
  NICASIM_COUNTER(held_bytes, "held_bytes",
                  "Bytes of paused priorities that the MAC still held at the end.");
  NICASIM_COUNTER(peak_held_bytes, "peak_held_bytes", "The most bytes that it held at once.");
};

struct PortCounters {
  NICASIM_COUNTER(from_host, "from_host", "Frames that entered the FPGA from the host.");
  NICASIM_COUNTER(from_net, "from_net", "Frames that entered it from the network.");
  NICASIM_COUNTER(to_host, "to_host", "Frames that left it towards the host.");
  NICASIM_COUNTER(to_net, "to_net", "Frames that left it towards the network.");
};

}  // namespace nicasim::fpga
