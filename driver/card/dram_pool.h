#pragma once

#include <cstdint>
#include <map>

#include "driver/card/types.h"

namespace nicasim::card {

// What an instance gets that asks for 2^log_size bytes: none for 0, else at least 4 KiB.
// Refuses more than the card has with EINVAL.
std::uint64_t dram_bytes(std::uint32_t log_size);

// What an ikernel's dram_register takes.
std::uint32_t log_dram_words(std::uint64_t bytes);

struct DramRegion {
  std::uint64_t base = 0;
  std::uint64_t bytes = 0;
};

// Which instance has which part of the card's DRAM.
class DramPool {
 public:
  // The lowest free region that starts at a multiple of its size. Refuses with ENOMEM.
  DramRegion find(std::uint32_t log_size) const;
  void take(InstanceId instance, DramRegion region);
  // Whether the instance had any.
  bool release(InstanceId instance);

 private:
  struct Use {
    std::uint64_t end;
    InstanceId instance;
  };

  std::map<std::uint64_t, Use> uses_;  // by base
};

}  // namespace nicasim::card
