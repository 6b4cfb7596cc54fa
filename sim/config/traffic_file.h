// The testbed file's sections [[flow]], [[incast]] and [[permutation]].
#pragma once

#include "sim/config/testbed.h"
#include "sim/config/toml_table.h"

namespace nicasim::testbed {

// Host names are checked later, by TestbedConfig::plan_flows(). Throws std::invalid_argument.
void read_traffic(const TomlTable& file, TestbedConfig& config);

}  // namespace nicasim::testbed
