#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "host/guest/page_table.h"

namespace nicasim::guest {

// A second mapping of scattered host memory, in which it is contiguous. Only shared mappings
// (MAP_SHARED, a memfd) can be mapped twice.
class Alias {
 public:
  // Gives null and sets errno if the memory cannot be mapped again. Every border between two runs
  // is a border of pages.
  static std::unique_ptr<Alias> of(std::span<const PageTable::Run> runs);

  Alias(const Alias&) = delete;
  Alias& operator=(const Alias&) = delete;
  ~Alias();

  // The bytes of the runs, one after the other.
  PageTable::Run bytes() const { return bytes_; }

 private:
  Alias(PageTable::Run mapping, PageTable::Run bytes) : mapping_(mapping), bytes_(bytes) {}

  PageTable::Run mapping_;
  PageTable::Run bytes_;
};

}  // namespace nicasim::guest
