// Verbs objects that a guest names in its work requests. See docs/guest.md.
#pragma once

#include <infiniband/verbs.h>

#include <cstdint>
#include <memory>
#include <unordered_map>

#include "host/guest/page_table.h"
#include "host/guest/region.h"

namespace nicasim::guest {

// What a guest puts where a work request has a pointer to an ibv_mr, ibv_mw or ibv_ah. Handles are
// never reused, and none is 0.
using Handle = std::uint64_t;

struct RegionKeys {
  Handle handle;
  std::uint32_t lkey;
  std::uint32_t rkey;
};

struct WindowKeys {
  Handle handle;
  std::uint32_t rkey;
};

// A guest's objects in one protection domain. Only these can be reached from its work requests,
// whatever else the domain holds. Calls that change it must not overlap with any other.
class Domain {
 public:
  // Both must outlive it.
  Domain(ibv_pd* pd, const PageTable& memory) : pd_(pd), memory_(memory) {}

  // The region keeps the host pages that the table has now.
  RegionKeys register_range(Address address, std::uint64_t length, unsigned access);
  void deregister(Handle region);

  Handle create_address(ibv_ah_attr attributes);
  void destroy_address(Handle address);

  // Of type 2, which is bound by a work request.
  WindowKeys allocate_window();
  void deallocate_window(Handle window);

  const PageTable& memory() const { return memory_; }
  ibv_pd* pd() const { return pd_; }

  // Each throws EINVAL for an object that is not the guest's.
  const Region& region_with_lkey(std::uint32_t lkey) const;
  const Region& region(Handle handle) const;
  ibv_ah* address(Handle handle) const;
  ibv_mw* window(Handle handle) const;
  void require_window_with_rkey(std::uint32_t rkey) const;

 private:
  struct Release {
    void operator()(ibv_ah* address) const { ibv_destroy_ah(address); }
    void operator()(ibv_mw* window) const { ibv_dealloc_mw(window); }
  };

  ibv_pd* pd_;
  const PageTable& memory_;
  Handle last_handle_ = 0;
  std::unordered_map<Handle, std::unique_ptr<Region>> regions_;
  std::unordered_map<std::uint32_t, const Region*> regions_by_lkey_;
  std::unordered_map<Handle, std::unique_ptr<ibv_ah, Release>> addresses_;
  // Destroyed first, since a bound window holds its region.
  std::unordered_map<Handle, std::unique_ptr<ibv_mw, Release>> windows_;
};

}  // namespace nicasim::guest
