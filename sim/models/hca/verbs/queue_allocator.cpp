#include "sim/models/hca/verbs/queue_allocator.h"

#include <fcntl.h>
#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <cstring>

#include "driver/abi/verbs_queues.h"
#include "sim/models/hca/bus/diagnostics.h"

namespace nicasim::hca {

QueueAllocator::QueueAllocator()
    : memory_(UniqueFd(::memfd_create("nicasim-queues", MFD_CLOEXEC | MFD_ALLOW_SEALING))) {
  // Or the program could shrink it under our mappings.
  if (fd() < 0 || ::fcntl(fd(), F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_SEAL) < 0) {
    throw out_of_resources();
  }
}

// A block is a power of two in size and aligned to that, so none crosses into another chunk. The
// part that it does not need is never touched, and so costs nothing.
QueueAllocator::Block QueueAllocator::allocate(std::size_t bytes) {
  const std::uint64_t size = std::bit_ceil(std::max(bytes, sizeof(abi::RingHeader)));
  const std::uint64_t place = find_place(size);
  return {place, {memory_.at(place), [self = shared_from_this(), place, size](std::byte*) {
                    self->release(place, size);
                  }}};
}

std::uint64_t QueueAllocator::find_place(std::uint64_t size) {
  if (auto& free = free_places_[std::countr_zero(size)]; !free.empty()) {
    const std::uint64_t place = free.back();
    free.pop_back();
    return place;
  }
  const std::uint64_t place = (unused_from_ + size - 1) / size * size;
  const std::uint64_t needed = abi::QueueMemory::chunk_end(place);
  if (needed > file_bytes_) {
    if (::ftruncate(fd(), static_cast<off_t>(needed)) < 0) throw out_of_resources();
    file_bytes_ = needed;
  }
  if (memory_.at(place) == nullptr) throw out_of_resources();
  unused_from_ = place + size;
  return place;
}

void QueueAllocator::release(std::uint64_t place, std::uint64_t size) {
  ::fallocate(fd(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, static_cast<off_t>(place),
              static_cast<off_t>(size));
  free_places_[std::countr_zero(size)].push_back(place);
}

}  // namespace nicasim::hca
