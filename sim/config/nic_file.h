// The keys of a testbed file's [[nic]] that describe the design.
#pragma once

#include <filesystem>

#include "sim/config/nic.h"
#include "sim/config/toml_table.h"

namespace nicasim::testbed {

// Paths are relative to `folder`.
void read_nic(const TomlTable& table, const std::filesystem::path& folder, nic::NicConfig& nic);

}  // namespace nicasim::testbed
