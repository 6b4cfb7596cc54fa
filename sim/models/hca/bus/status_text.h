#pragma once

#include <infiniband/verbs.h>

namespace nicasim::hca {

// For the counter and the log line of a failed request.
struct StatusText {
  const char* name;
  const char* explanation;
};

StatusText explain(ibv_wc_status status);

}  // namespace nicasim::hca
