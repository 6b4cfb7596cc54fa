#include "driver/base/shared_memory.h"

#include <fcntl.h>
#include <sys/mman.h>

namespace nicasim::abi {

UniqueFd SharedMemory::create(std::size_t bytes) {
  UniqueFd fd(::memfd_create("nicasim-queue", MFD_CLOEXEC | MFD_ALLOW_SEALING));
  if (!fd || ::ftruncate(fd.get(), static_cast<off_t>(bytes)) < 0 ||
      ::fcntl(fd.get(), F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) < 0) {
    return {};
  }
  return fd;
}

SharedMemory::SharedMemory(int fd, std::size_t bytes, std::uint64_t offset) : bytes_(bytes) {
  void* mapped =
      ::mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, static_cast<off_t>(offset));
  if (mapped != MAP_FAILED) data_ = static_cast<std::byte*>(mapped);
}

SharedMemory& SharedMemory::operator=(SharedMemory&& other) noexcept {
  std::swap(data_, other.data_);
  std::swap(bytes_, other.bytes_);
  return *this;
}

SharedMemory::~SharedMemory() {
  if (data_ != nullptr) ::munmap(data_, bytes_);
}

}  // namespace nicasim::abi
