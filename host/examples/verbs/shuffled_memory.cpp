#include "host/examples/verbs/shuffled_memory.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <numeric>
#include <random>

#include "host/examples/program.h"

namespace nicasim::examples {

ShuffledMemory::ShuffledMemory(std::size_t size, Backing backing)
    : table_(::sysconf(_SC_PAGESIZE)) {
  const std::size_t page_size = table_.page_size();
  std::vector<std::size_t> order((size + page_size - 1) / page_size);
  std::iota(order.begin(), order.end(), 0);
  std::shuffle(order.begin(), order.end(), std::mt19937(order.size()));

  const std::size_t stride = 2 * page_size;  // leaves a gap after each page
  void* const host =
      ::mmap(nullptr, order.size() * stride, PROT_READ | PROT_WRITE,
             MAP_ANONYMOUS | (backing == Backing::kShared ? MAP_SHARED : MAP_PRIVATE), -1, 0);
  check(host != MAP_FAILED, "cannot allocate the guest's memory");
  host_ = {static_cast<std::uint8_t*>(host), order.size() * stride};
  for (std::size_t page = 0; page < order.size(); ++page) {
    table_.map(kStart + page * page_size, host_.subspan(order[page] * stride, page_size));
  }
}

ShuffledMemory::~ShuffledMemory() {
  ::munmap(host_.data(), host_.size());
}

std::vector<std::uint8_t> ShuffledMemory::read(guest::Address address, std::size_t size) const {
  std::vector<std::uint8_t> bytes(size);
  table_.read(address, std::as_writable_bytes(std::span(bytes)));
  return bytes;
}

void ShuffledMemory::write(guest::Address address, std::span<const std::uint8_t> bytes) const {
  table_.write(address, std::as_bytes(bytes));
}

}  // namespace nicasim::examples
