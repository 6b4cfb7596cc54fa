// The sections of a testbed file that describe switches.
#pragma once

#include "sim/config/testbed.h"
#include "sim/config/toml_table.h"

namespace nicasim::testbed {

void read_switches(const TomlTable& file, TestbedConfig& config);

}  // namespace nicasim::testbed
