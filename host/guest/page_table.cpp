#include "host/guest/page_table.h"

#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cstring>

#include "host/guest/fault.h"

namespace nicasim::guest {
namespace {

std::size_t host_page_size() {
  return ::sysconf(_SC_PAGESIZE);
}

void require_no_wrap(Address address, std::uint64_t length) {
  if (length > 0 && length - 1 > ~address) {
    fault(EFAULT, "the range at " + hex(address) + " wraps around the address space");
  }
}

}  // namespace

PageTable::PageTable(std::size_t page_size) : page_size_(page_size) {
  if (!std::has_single_bit(page_size) || page_size < host_page_size()) {
    fault(EINVAL, "a guest's page size is a power of two, and no less than the host's");
  }
}

void PageTable::map(Address address, std::span<std::uint8_t> host, Rights rights) {
  require_whole_pages(address, host.size());
  // An adapter wants a byte at the same offset in its page, whichever address it goes by.
  if (reinterpret_cast<std::uintptr_t>(host.data()) % host_page_size() != 0) {
    fault(EINVAL, "the host memory for " + hex(address) + " does not start on a page");
  }
  for (std::size_t offset = 0; offset < host.size(); offset += page_size_) {
    pages_[address + offset] = {&host[offset], rights};
  }
}

void PageTable::unmap(Address address, std::uint64_t length) {
  require_whole_pages(address, length);
  if (length / page_size_ > pages_.size()) {
    std::erase_if(pages_, [&](const auto& page) { return page.first - address < length; });
    return;
  }
  for (std::uint64_t offset = 0; offset < length; offset += page_size_) {
    pages_.erase(address + offset);
  }
}

template <typename Visit>
void PageTable::walk(Address address, std::uint64_t length, Rights needed, Visit visit) const {
  require_no_wrap(address, length);
  while (length > 0) {
    const std::size_t offset = address & (page_size_ - 1);
    const auto page = pages_.find(address - offset);
    if (page == pages_.end()) fault(EFAULT, "guest address " + hex(address) + " is not mapped");
    if (page->second.rights < needed) {
      fault(EFAULT, "guest address " + hex(address) + " is read-only");
    }
    const std::size_t count = std::min(length, page_size_ - offset);
    visit(Run(page->second.host + offset, count));
    address += count;
    length -= count;
  }
}

std::vector<PageTable::Run> PageTable::runs(Address address, std::uint64_t length,
                                            Rights needed) const {
  std::vector<Run> found;
  walk(address, length, needed, [&](Run piece) {
    if (!found.empty() && found.back().data() + found.back().size() == piece.data()) {
      found.back() = Run(found.back().data(), found.back().size() + piece.size());
    } else {
      found.push_back(piece);
    }
  });
  return found;
}

void PageTable::read(Address address, std::span<std::byte> into) const {
  walk(address, into.size(), Rights::kRead, [&](Run piece) {
    std::memcpy(into.data(), piece.data(), piece.size());
    into = into.subspan(piece.size());
  });
}

void PageTable::write(Address address, std::span<const std::byte> from) const {
  for (const Run run : runs(address, from.size(), Rights::kReadWrite)) {
    std::memcpy(run.data(), from.data(), run.size());
    from = from.subspan(run.size());
  }
}

void PageTable::require_whole_pages(Address address, std::uint64_t length) const {
  require_no_wrap(address, length);
  if (address % page_size_ != 0 || length % page_size_ != 0) {
    fault(EINVAL, hex(length) + " bytes at " + hex(address) + " are not whole pages");
  }
}

}  // namespace nicasim::guest
