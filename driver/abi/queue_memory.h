#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "driver/base/shared_memory.h"

namespace nicasim::abi {

// One file holds all the queues of an open device, since a mapping for each would run into
// vm.max_map_count. It is mapped in chunks that double: that from 2^n on is 2^n bytes long.
class QueueMemory {
 public:
  static constexpr std::uint64_t kFirstPlace = 1 << 16;

  static std::uint64_t chunk_end(std::uint64_t place) { return 2 * std::bit_floor(place); }

  QueueMemory() = default;
  explicit QueueMemory(UniqueFd file) : file_(std::move(file)) {}

  int fd() const { return file_.get(); }

  // Null, with errno, if its chunk cannot be mapped.
  std::byte* at(std::uint64_t place) {
    const std::uint64_t start = std::bit_floor(place);
    SharedMemory& chunk = chunks_[std::countr_zero(start) % chunks_.size()];
    if (!chunk) chunk = SharedMemory(fd(), start, start);
    return chunk ? chunk.data() + (place - start) : nullptr;
  }

 private:
  UniqueFd file_;
  std::array<SharedMemory, 64> chunks_;
};

}  // namespace nicasim::abi
