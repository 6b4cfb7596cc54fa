#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>

namespace nicasim::hca {

class BurstPool;

// Why an access cannot be made, in the program's terms. Nothing if it can.
using Denial = std::optional<std::string>;

// What a region lies in.
class AddressSpace {
 public:
  virtual ~AddressSpace() = default;

  virtual Denial read(std::uint64_t address, std::span<std::uint8_t> data) = 0;
  virtual Denial write(std::uint64_t address, std::span<const std::uint8_t> data) = 0;
  // Null where joining accesses does not pay.
  virtual BurstPool* bursts() { return nullptr; }
};

}  // namespace nicasim::hca
