#pragma once

#include <filesystem>
#include <string>

namespace nicasim::cli {

// Throws std::invalid_argument unless a new module can take that name beside the RTL in `rtl`.
void check_ikernel_name(const std::string& name, const std::filesystem::path& rtl);

}  // namespace nicasim::cli
