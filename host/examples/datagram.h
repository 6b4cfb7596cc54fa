// The datagrams of the examples. The threshold ikernel looks just past a sockperf header.
#pragma once

#include <cstddef>

namespace nicasim::examples {

inline constexpr std::size_t kValueOffset = 14;  // of 32 bits, big-endian
inline constexpr std::size_t kValueEnd = kValueOffset + 4;

}  // namespace nicasim::examples
