#pragma once

#include <array>
#include <cstdint>
#include <memory>

#include "sim/core/scheduler.h"
#include "sim/hca/address_space.h"

namespace nicasim::hca {

// Lends buffers to the bursts of one address space, and sees that all they hold back is written:
// when a buffer is given back, when its message stalls, or on settle().
class BurstPool {
 public:
  static constexpr std::size_t kLongestAccess = 4096;  // of one packet

  struct Buffer {
    std::uint64_t start = 0;  // the addresses that it stands for
    std::uint64_t end = 0;
    bool unwritten = false;
    bool failed = false;  // to be written
    std::array<std::uint8_t, 16 * kLongestAccess> bytes;
  };

  // `space` owns the pool.
  BurstPool(Scheduler& scheduler, AddressSpace& space);
  BurstPool(const BurstPool&) = delete;

  // Null if there is none to spare.
  std::shared_ptr<Buffer> lend(std::uint64_t address);
  void hold_back(Buffer& buffer);
  // Returns false if any write of this loan has failed.
  bool write_out(Buffer& buffer);
  void settle();

 private:
  struct Slot {
    std::unique_ptr<Buffer> buffer;
    bool lent = false;
  };

  Scheduler& scheduler_;
  AddressSpace& space_;
  // Few, so that they stay in the cache however many messages are under way.
  std::array<Slot, 8> slots_;
  int unwritten_ = 0;
  std::unique_ptr<Alarm> stall_timeout_;
};

}  // namespace nicasim::hca
