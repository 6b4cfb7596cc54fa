#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

#include "driver/base/unique_fd.h"

namespace nicasim::abi {

// A mapping of memory that the simulator and a program share. Pages cost nothing until touched.
class SharedMemory {
 public:
  // Sealed, so that the other side cannot shrink it under a mapping. Empty on failure, with errno.
  static UniqueFd create(std::size_t bytes);

  SharedMemory() = default;
  // False on failure, with errno.
  SharedMemory(int fd, std::size_t bytes, std::uint64_t offset = 0);
  SharedMemory(SharedMemory&& other) noexcept { *this = std::move(other); }
  SharedMemory& operator=(SharedMemory&& other) noexcept;
  ~SharedMemory();

  explicit operator bool() const { return data_ != nullptr; }
  std::byte* data() const { return data_; }
  template <typename T>
  T& as() const {
    return *reinterpret_cast<T*>(data_);
  }

 private:
  std::byte* data_ = nullptr;
  std::size_t bytes_ = 0;
};

}  // namespace nicasim::abi
