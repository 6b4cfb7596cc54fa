// The testbed file's sections [dcqcn], [[flow]], [[incast]] and [[permutation]].
#pragma once

#include "sim/config/testbed.h"
#include "sim/config/toml_table.h"

namespace nicasim::testbed {

TomlTable::Schema with_traffic_keys(TomlTable::Schema schema);

// Host names are checked later, by TestbedConfig::plan_flows(). Throws std::invalid_argument.
void read_traffic(const TomlTable& file, TestbedConfig& config);

}  // namespace nicasim::testbed
