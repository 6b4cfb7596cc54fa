// The sections of a testbed file that describe switches.
#pragma once

#include "sim/config/testbed.h"
#include "sim/config/toml_table.h"

namespace nicasim::testbed {

// The keys of [switching], and those of a [[switch]], which has them too.
std::vector<std::string_view> switching_keys();
std::vector<std::string_view> switch_keys();

void read_switches(const TomlTable& file, TestbedConfig& config);

}  // namespace nicasim::testbed
