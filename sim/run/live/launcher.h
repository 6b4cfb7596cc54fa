// The two ways to have a testbed: for a list of commands, or in the background.
#pragma once

#include <string>
#include <vector>

#include "sim/launch/readiness.h"
#include "sim/run/live/testbed.h"

namespace nicasim::testbed {

struct Step {
  std::string host;
  std::string shell_command;
  bool serves = false;  // runs until the other commands have ended
  ReadyRule ready;
};

// `nicasim run`. Returns its exit status.
int run_steps(const Launch& launch, const std::vector<Step>& steps);

// `nicasim up`. Returns 0 once the testbed takes commands, or the status with which it failed.
int bring_up(const Launch& launch);

}  // namespace nicasim::testbed
