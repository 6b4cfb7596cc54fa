#pragma once

#include <cstdint>
#include <memory>
#include <span>

namespace nicasim::hca {

class BurstPool;

// What the regions of a protection domain lie in.
class AddressSpace : public std::enable_shared_from_this<AddressSpace> {
 public:
  virtual ~AddressSpace() = default;

  // Both return false for a range that cannot be reached.
  virtual bool read(std::uint64_t address, std::span<std::uint8_t> data) = 0;
  virtual bool write(std::uint64_t address, std::span<const std::uint8_t> data) = 0;
  // A peer has changed it, and no completion will say so.
  virtual void wake() {}
  // Null where joining accesses does not pay.
  virtual BurstPool* bursts() { return nullptr; }
};

}  // namespace nicasim::hca
