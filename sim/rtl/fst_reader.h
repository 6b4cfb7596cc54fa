// Reads a waveform. There are two implementations, for Verilators with and without an FST reader.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace nicasim::fpga {

struct FstItem {
  enum class Kind { kScope, kSignal, kEndOfScope } kind;
  std::string name;
  // Older versions of Verilator end the name of a struct or an interface in a byte for its kind.
  std::string mark;
};

// These throw std::runtime_error.
std::vector<FstItem> read_hierarchy(const std::filesystem::path& fst);
void convert_to_vcd(const std::filesystem::path& fst, const std::filesystem::path& vcd);

}  // namespace nicasim::fpga
