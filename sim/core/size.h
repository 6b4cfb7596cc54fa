#pragma once

#include <cstdint>
#include <string_view>

namespace nicasim {

// Reads a number of bytes: "4096", "1.5MB" or "16MiB". kB, MB and GB are powers of 1000. Throws
// std::invalid_argument.
std::uint64_t parse_size(std::string_view text);

}  // namespace nicasim
