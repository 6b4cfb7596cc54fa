#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "driver/abi/queue_memory.h"

namespace nicasim::hca {

// Hands out the memory that an open device shares with its program. Members throw Refusal.
class QueueAllocator : public std::enable_shared_from_this<QueueAllocator> {
 public:
  struct Block {
    std::uint64_t place;
    std::shared_ptr<std::byte> bytes;  // zeros at first, and free again when the last owner goes
  };

  QueueAllocator();

  int fd() const { return memory_.fd(); }
  Block allocate(std::size_t bytes);

 private:
  std::uint64_t find_place(std::uint64_t size);
  void release(std::uint64_t place, std::uint64_t size);

  abi::QueueMemory memory_;
  std::uint64_t unused_from_ = abi::QueueMemory::kFirstPlace;
  std::uint64_t file_bytes_ = 0;
  std::array<std::vector<std::uint64_t>, 64> free_places_;  // by the logarithm of their size
};

}  // namespace nicasim::hca
