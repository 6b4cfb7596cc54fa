#include "host/guest/alias.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>

namespace nicasim::guest {

std::unique_ptr<Alias> Alias::of(std::span<const PageTable::Run> runs) {
  const std::size_t page_size = ::sysconf(_SC_PAGESIZE);
  const auto offset_of = [&](PageTable::Run run) {
    return reinterpret_cast<std::uintptr_t>(run.data()) % page_size;
  };
  const std::size_t lead = offset_of(runs.front());
  std::size_t length = 0;
  for (const PageTable::Run run : runs) length += run.size();

  void* const reserved =
      ::mmap(nullptr, lead + length, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (reserved == MAP_FAILED) return nullptr;
  auto* target = static_cast<std::uint8_t*>(reserved);
  std::unique_ptr<Alias> alias(new Alias({target, lead + length}, {target + lead, length}));

  // mremap with an old size of 0 duplicates. It goes page by page, because a run may cover
  // neighbouring mappings of different files, and one call would take it all from the first.
  for (const PageTable::Run run : runs) {
    for (std::uint8_t* page = run.data() - offset_of(run); page < run.data() + run.size();
         page += page_size, target += page_size) {
      if (::mremap(page, 0, page_size, MREMAP_MAYMOVE | MREMAP_FIXED, target) == MAP_FAILED) {
        return nullptr;
      }
    }
  }
  return alias;
}

Alias::~Alias() {
  const int saved = errno;
  ::munmap(mapping_.data(), mapping_.size());
  errno = saved;
}

}  // namespace nicasim::guest
