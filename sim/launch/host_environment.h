#pragma once

#include <filesystem>

#include "sim/config/testbed.h"
#include "sim/launch/command.h"
#include "sim/launch/run_directory.h"

namespace nicasim::testbed {

// What a program needs in its environment to find its host's adapter.
class HostEnvironment {
 public:
  HostEnvironment(const TestbedConfig& config, const RunDirectory& directory);

  void apply(const HostConfig& host, Environment& environment) const;

 private:
  const TestbedConfig& config_;
  const RunDirectory& directory_;
  std::vector<std::filesystem::path> preloads_;
};

}  // namespace nicasim::testbed
