#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <span>

namespace nicasim::hca {

// What the regions of a protection domain lie in.
class AddressSpace {
 public:
  static constexpr std::size_t kLongestAccess = 4096;  // of one packet
  using Buffer = std::array<std::uint8_t, 16 * kLongestAccess>;

  virtual ~AddressSpace() = default;

  // Both return false for a range that cannot be reached.
  virtual bool read(std::uint64_t address, std::span<std::uint8_t> data) = 0;
  virtual bool write(std::uint64_t address, std::span<const std::uint8_t> data) = 0;
  // A peer has changed it, and no completion will say so.
  virtual void wake() {}
  // For a Burst, where joining accesses pays. Null if there is none to spare.
  virtual std::shared_ptr<Buffer> lend_buffer() { return nullptr; }
};

}  // namespace nicasim::hca
