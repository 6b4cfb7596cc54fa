// What these models report in stats.json.
#pragma once

#include "sim/core/declared_counters.h"

namespace nicasim::nic {

struct RxCounters {
  NICASIM_COUNTER(delivered, "rx.delivered", "Frames that the design took.");
  NICASIM_COUNTER(queued, "rx.queued", "Frames that were still waiting for it at the end.");
  NICASIM_COUNTER(overflow, "rx.drops.overflow",
                  "Frames that found the MAC's queue of 16 MiB full, because the design is slower "
                  "than the link.");
};

struct TxCounters {
  NICASIM_COUNTER(delivered, "tx.delivered", "Frames that the design sent.");
  NICASIM_COUNTER(aborted, "tx.drops.aborted",
                  "Frames that the design marked as bad with `tuser`.");
};

}  // namespace nicasim::nic
