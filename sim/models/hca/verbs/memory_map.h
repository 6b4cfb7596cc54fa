#pragma once

#include <cstdint>
#include <optional>
#include <utility>

#include "driver/base/unique_fd.h"

namespace nicasim::hca {

// One line of /proc/PID/maps.
struct Mapping {
  std::uint64_t start = 0;
  std::uint64_t end = 0;
  bool readable = false;
  bool writable = false;
  bool system_v = false;     // made by shmat
  std::uint64_t device = 0;  // of its file; 0 for anonymous memory
  std::uint64_t inode = 0;
  std::uint64_t offset = 0;

  // Whether both show the same byte of the same file at each address.
  bool continues(const Mapping& other) const {
    return device == other.device && inode == other.inode &&
           offset - start == other.offset - other.start;
  }
};

// The mappings of another process.
class MemoryMap {
 public:
  explicit MemoryMap(UniqueFd maps) : maps_(std::move(maps)) {}

  std::optional<Mapping> at(std::uint64_t address) const;
  // The same from the file's text, which is all that Linux has before 6.11. It takes longer the
  // more mappings lie below the address.
  std::optional<Mapping> scan_for(std::uint64_t address) const;

 private:
  UniqueFd maps_;
};

}  // namespace nicasim::hca
