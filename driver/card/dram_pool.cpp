#include "driver/card/dram_pool.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cerrno>

#include "driver/card/errors.h"
#include "hw/registers.h"

namespace nicasim::card {

std::uint64_t dram_bytes(std::uint32_t log_size) {
  if (log_size > hw::card::kLogDramSize) {
    throw Refusal(EINVAL,
                  fmt::format("log_dram_size {} is over {}", log_size, hw::card::kLogDramSize));
  }
  return log_size == 0 ? 0 : std::uint64_t{1} << std::max(log_size, hw::card::kMinLogDramSize);
}

std::uint32_t log_dram_words(std::uint64_t bytes) {
  constexpr std::uint64_t kWordBytes = 64;
  return std::countr_zero(bytes / kWordBytes);
}

DramRegion DramPool::find(std::uint32_t log_size) const {
  const std::uint64_t bytes = dram_bytes(log_size);
  std::uint64_t base = 0;
  for (const auto& [start, use] : uses_) {
    if (base + bytes <= start) break;
    base = (use.end + bytes - 1) / bytes * bytes;
  }
  if (base + bytes > dram_bytes(hw::card::kLogDramSize)) {
    throw Refusal(ENOMEM, fmt::format("the card has no {} bytes of DRAM free in one piece", bytes));
  }
  return {base, bytes};
}

void DramPool::take(InstanceId instance, DramRegion region) {
  if (region.bytes != 0) uses_[region.base] = {region.base + region.bytes, instance};
}

bool DramPool::release(InstanceId instance) {
  return std::erase_if(uses_, [&](const auto& use) { return use.second.instance == instance; }) > 0;
}

}  // namespace nicasim::card
