#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace nicasim::fpga {

// How Verilator's dumpvars() may spell `name`, a scope or signal of the waveform in `fst` written
// with dots. Throws std::invalid_argument, with the names that exist, if there is none.
std::vector<std::string> dumpvars_spellings(const std::filesystem::path& fst,
                                            const std::string& name);

}  // namespace nicasim::fpga
