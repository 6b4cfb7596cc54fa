// The keys of a testbed file's [[nic]] that describe the design.
#pragma once

#include "sim/config/nic.h"
#include "sim/config/toml_table.h"

namespace nicasim::testbed {

void read_nic(const TomlTable& table, nic::NicConfig& nic);

}  // namespace nicasim::testbed
