#pragma once

#include <infiniband/verbs.h>

#include <memory>
#include <vector>

#include "host/connect/owned.h"
#include "host/guest/alias.h"
#include "host/guest/page_table.h"

namespace nicasim::guest {

// A guest range, registered so that the device knows it by its guest addresses. That takes one
// memory region if the host pages are adjacent or have an alias, and otherwise one for each run.
class Region {
 public:
  Region(ibv_pd* pd, const PageTable& memory, Address address, std::uint64_t length,
         unsigned access);

  // The region whose keys the guest is given. Where remote access is allowed there is no other.
  ibv_mr* first() const { return pieces_.front().mr.get(); }

  // Appends `range` to `list`, cut wherever it passes from one memory region to the next.
  void split(const ibv_sge& range, std::vector<ibv_sge>& list) const;

  // Fails while a memory window is bound to it.
  void deregister();

 private:
  struct Piece {
    std::uint64_t end;  // as an offset into the range
    connect::Owned<ibv_mr, ibv_dereg_mr> mr;
  };

  Address address_;
  std::unique_ptr<Alias> alias_;
  std::vector<Piece> pieces_;
};

}  // namespace nicasim::guest
