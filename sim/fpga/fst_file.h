// Reads waveforms back, with the FST library that Verilator's runtime contains.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace nicasim::fpga {

// How Verilator's dumpvars() may spell `name`, a scope or signal of the waveform in `fst` written
// with dots. Throws std::invalid_argument, with the names that exist, if there is none.
std::vector<std::string> dumpvars_spellings(const std::filesystem::path& fst,
                                            const std::string& name);

// Throws std::system_error.
void convert_to_vcd(const std::filesystem::path& fst, const std::filesystem::path& vcd);

}  // namespace nicasim::fpga
