#pragma once

#include <cstdint>
#include <span>

namespace nicasim::hca {

// What the regions of a protection domain lie in.
class AddressSpace {
 public:
  virtual ~AddressSpace() = default;

  // Both return false for a range that cannot be reached.
  virtual bool read(std::uint64_t address, std::span<std::uint8_t> data) = 0;
  virtual bool write(std::uint64_t address, std::span<const std::uint8_t> data) = 0;
  // A peer has changed it, and no completion will say so.
  virtual void wake() {}
};

}  // namespace nicasim::hca
