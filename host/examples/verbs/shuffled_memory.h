#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "host/guest/page_table.h"

namespace nicasim::examples {

// The memory of an imaginary guest, in which no page is followed on the host by the next.
class ShuffledMemory {
 public:
  enum class Backing { kShared, kPrivate };

  static constexpr guest::Address kStart = 0x4000'0000;

  ShuffledMemory(std::size_t size, Backing backing);
  ShuffledMemory(const ShuffledMemory&) = delete;
  ShuffledMemory& operator=(const ShuffledMemory&) = delete;
  ~ShuffledMemory();

  guest::PageTable& table() { return table_; }

  std::vector<std::uint8_t> read(guest::Address address, std::size_t size) const;
  void write(guest::Address address, std::span<const std::uint8_t> bytes) const;

 private:
  guest::PageTable table_;
  std::span<std::uint8_t> host_;
};

// A guest's address or handle, as the guest writes it into a work request.
template <typename T>
T* guest_pointer(std::uint64_t value) {
  return reinterpret_cast<T*>(value);
}

}  // namespace nicasim::examples
