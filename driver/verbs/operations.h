#pragma once

#include <infiniband/verbs.h>

namespace nicasim::verbs {

// Fills in the tables that the inline functions of <infiniband/verbs.h> call through.
void install_operations(ibv_context* context);

}  // namespace nicasim::verbs
