#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "sim/hca/address_space.h"

namespace nicasim::hca {

// Joins the DMA of one message's packets, since a system call costs more than copying a page.
// It serves either reads or writes. What has not been flushed when it ends is never written.
//
// `following` is how many more bytes of the message may lie directly behind `data`.
class Burst {
 public:
  bool read(AddressSpace& space, std::uint64_t address, std::span<std::uint8_t> data,
            std::uint64_t following);
  // Writes for real once the buffer is full or nothing follows, so a fault may show late.
  bool write(AddressSpace& space, std::uint64_t address, std::span<const std::uint8_t> data,
             std::uint64_t following);
  bool flush(AddressSpace& space);
  bool empty() const { return !buffer_; }

 private:
  bool fill(AddressSpace& space, std::uint64_t address, std::uint64_t wanted);

  std::shared_ptr<AddressSpace::Buffer> buffer_;
  std::uint64_t start_ = 0;  // the addresses that the buffer stands for
  std::uint64_t end_ = 0;
};

}  // namespace nicasim::hca
