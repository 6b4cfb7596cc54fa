#pragma once

#include <filesystem>

#include "sim/rtl/nic/plugin.h"

namespace nicasim::nic {

// Loads a library that nicasim_nic() has built. Throws std::invalid_argument.
const PluginEntry& load_plugin(const std::filesystem::path& path);

}  // namespace nicasim::nic
