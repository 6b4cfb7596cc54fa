#include "sim/launch/descriptor_limit.h"

#include <sys/resource.h>

#include <optional>

namespace nicasim::testbed {
namespace {

std::optional<rlimit> callers_descriptor_limit;

}  // namespace

void raise_descriptor_limit() {
  rlimit limit{};
  if (callers_descriptor_limit || ::getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  callers_descriptor_limit = limit;
  limit.rlim_cur = limit.rlim_max;
  ::setrlimit(RLIMIT_NOFILE, &limit);
}

void restore_descriptor_limit() {
  if (callers_descriptor_limit) ::setrlimit(RLIMIT_NOFILE, &*callers_descriptor_limit);
}

}  // namespace nicasim::testbed
