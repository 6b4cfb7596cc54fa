// Sizes as users write them, to the simulator and to the host's tools alike.
#pragma once

#include <cstdint>
#include <string_view>

namespace nicasim {

// Reads a number of bytes: "4096", "0x1000", "1.5MB", "16MiB" or "16M". As for dd, kB, MB and GB
// are powers of 1000, and the rest powers of 1024. Throws std::invalid_argument.
std::uint64_t parse_size(std::string_view text);

}  // namespace nicasim
