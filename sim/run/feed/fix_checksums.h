#pragma once

#include <cstdint>
#include <span>

namespace nicasim::feed {

// Does to a frame what checksum offload did after it was captured, and says whether that changed
// it. A UDP checksum stays if it is zero (unused), or if the frame lacks part of what it covers.
bool fix_checksums(std::span<std::uint8_t> frame);

}  // namespace nicasim::feed
