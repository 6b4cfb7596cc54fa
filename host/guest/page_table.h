#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <type_traits>
#include <unordered_map>
#include <vector>

namespace nicasim::guest {

using Address = std::uint64_t;  // in the guest's address space

enum class Rights { kRead, kReadWrite };

// Where each page of a guest lies in this process. It does not own the pages. Access to a page that
// is missing or lacks the rights throws EFAULT.
class PageTable {
 public:
  using Run = std::span<std::uint8_t>;

  // A power of two, and no less than the host's.
  explicit PageTable(std::size_t page_size = 4096);

  std::size_t page_size() const { return page_size_; }

  // Both take whole pages. Mapping replaces what was there.
  void map(Address address, std::span<std::uint8_t> host, Rights rights = Rights::kReadWrite);
  void unmap(Address address, std::uint64_t length);

  // The host memory behind a range, in as few pieces as there can be.
  std::vector<Run> runs(Address address, std::uint64_t length, Rights needed) const;

  void read(Address address, std::span<std::byte> into) const;
  void write(Address address, std::span<const std::byte> from) const;  // all of it, or none

  template <typename T>
  T load(Address address) const {
    static_assert(std::is_trivially_copyable_v<T>);
    T value;
    read(address, std::as_writable_bytes(std::span(&value, 1)));
    return value;
  }

  template <typename T>
  void store(Address address, const T& value) const {
    static_assert(std::is_trivially_copyable_v<T>);
    write(address, std::as_bytes(std::span(&value, 1)));
  }

 private:
  struct Page {
    std::uint8_t* host;
    Rights rights;
  };

  void require_whole_pages(Address address, std::uint64_t length) const;

  template <typename Visit>
  void walk(Address address, std::uint64_t length, Rights needed, Visit visit) const;

  std::size_t page_size_;
  std::unordered_map<Address, Page> pages_;  // by their first address
};

}  // namespace nicasim::guest
