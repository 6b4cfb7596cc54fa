#pragma once

#include <filesystem>

#include "sim/config/nic.h"

namespace nicasim::testbed {

// The plug-in for a design. One that is given as source is built with nicasim_nic() in the user's
// cache folder, where a later run finds it and rebuilds only what has changed. If it does not
// build, this passes on the tools' errors and throws std::invalid_argument.
std::filesystem::path plugin_for(const nic::NicConfig& config);

}  // namespace nicasim::testbed
