// What regions can lie in besides a program's memory.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <utility>

#include "sim/models/hca/bus/address_space.h"

namespace nicasim::hca {

// Memory on the adapter. Its regions keep accesses within it.
class DeviceMemory final : public AddressSpace {
 public:
  // It counts in `in_use` while it lives.
  DeviceMemory(std::shared_ptr<std::byte> bytes, std::uint64_t length, std::uint64_t& in_use)
      : bytes_(std::move(bytes)), length_(length), in_use_(in_use) {
    in_use_ += length_;
  }
  DeviceMemory(const DeviceMemory&) = delete;
  ~DeviceMemory() override { in_use_ -= length_; }

  std::uint64_t length() const { return length_; }

  Denial read(std::uint64_t address, std::span<std::uint8_t> data) override {
    std::copy_n(bytes_.get() + address, data.size(), std::as_writable_bytes(data).begin());
    return {};
  }
  Denial write(std::uint64_t address, std::span<const std::uint8_t> data) override {
    std::ranges::copy(std::as_bytes(data), bytes_.get() + address);
    return {};
  }

 private:
  std::shared_ptr<std::byte> bytes_;
  std::uint64_t length_;
  std::uint64_t& in_use_;
};

class NullMemory final : public AddressSpace {
 public:
  Denial read(std::uint64_t /*address*/, std::span<std::uint8_t> data) override {
    std::ranges::fill(data, 0);
    return {};
  }
  Denial write(std::uint64_t /*address*/, std::span<const std::uint8_t> /*data*/) override {
    return {};
  }
};

}  // namespace nicasim::hca
