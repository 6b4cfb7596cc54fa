// What these models report in stats.json.
#pragma once

#include "sim/core/declared_counters.h"

namespace nicasim::cm {

struct CmCounters {
  NICASIM_COUNTER_FAMILY(sent, "sent.KIND",
                         "Messages that were sent, including repeats. The kinds are `req`, `rep`, "
                         "`rtu`, `rej`, `mra`, `dreq`, `drep`, `sidr_req` and `sidr_rep`.");
  NICASIM_COUNTER_FAMILY(received, "received.KIND",
                         "Messages that were received, including repeats.");
  NICASIM_COUNTER(retransmissions, "retransmissions",
                  "Messages that were sent again because no answer came.");
  NICASIM_SPARSE_COUNTER(timeouts, "timeouts",
                         "Messages that were given up because no answer came.");
  NICASIM_SPARSE_COUNTER(refusals, "refusals",
                         "Calls that failed, and addresses that could not be resolved.");
  NICASIM_SPARSE_COUNTER(no_listener, "rejects.no_listener",
                         "Requests that no program saw, because nothing listens on their port.");
  NICASIM_SPARSE_COUNTER(
      mtu, "rejects.mtu",
      "Requests that no program saw, because they ask for a path MTU that the port does not have.");
  NICASIM_COUNTER(malformed, "drops.malformed", "Datagrams that were not CM messages.");
  NICASIM_COUNTER(unmatched, "drops.unmatched", "Messages that belonged to no connection.");
  NICASIM_SPARSE_COUNTER(backlog_full, "drops.backlog_full",
                         "Requests that found the listener's backlog full.");
  NICASIM_SPARSE_COUNTER(table_full, "drops.table_full",
                         "Requests that found no room in the host's table of connections.");
  NICASIM_SPARSE_COUNTER(no_descriptors, "errors.no_descriptors",
                         "Times that a program could not open an event channel, because the "
                         "simulator had run out of file descriptors.");
  NICASIM_COUNTER(
      open_channels, "open_channels",
      "Event channels that are open. This and the next two are 0 once every program has ended.");
  NICASIM_COUNTER(open_identifiers, "open_identifiers", "Identifiers that are open.");
  NICASIM_COUNTER(open_connections, "open_connections", "Connections that are open.");
  NICASIM_COUNTER(
      in_time_wait, "in_time_wait",
      "Connections that have ended but still answer repeated messages. They expire by themselves.");
};

}  // namespace nicasim::cm
