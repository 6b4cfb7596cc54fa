// A testbed file's [[fault]].
#pragma once

#include "sim/config/testbed.h"
#include "sim/config/toml_table.h"

namespace nicasim::testbed {

// Adds the rule to `config`, which must have all its hosts, NICs and switches.
void read_fault(const TomlTable& table, TestbedConfig& config);

}  // namespace nicasim::testbed
