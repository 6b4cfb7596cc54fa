#include "host/guest/domain.h"

#include "host/guest/fault.h"

namespace nicasim::guest {
namespace {

template <typename Table>
auto& look_up(const Table& table, typename Table::key_type key, const char* kind) {
  const auto found = table.find(key);
  if (found == table.end()) fault(EINVAL, std::string("the guest has no ") + kind + ' ' + hex(key));
  return *found->second;
}

}  // namespace

RegionKeys Domain::register_range(Address address, std::uint64_t length, unsigned access) {
  auto created = std::make_unique<Region>(pd_, memory_, address, length, access);
  const RegionKeys keys{++last_handle_, created->first()->lkey, created->first()->rkey};
  const Region* const kept = (regions_[keys.handle] = std::move(created)).get();
  regions_by_lkey_[keys.lkey] = kept;
  return keys;
}

void Domain::deregister(Handle region) {
  Region& found = look_up(regions_, region, "region");
  const std::uint32_t lkey = found.first()->lkey;
  found.deregister();
  regions_by_lkey_.erase(lkey);
  regions_.erase(region);
}

Handle Domain::create_address(ibv_ah_attr attributes) {
  std::unique_ptr<ibv_ah, Release> created(ibv_create_ah(pd_, &attributes));
  if (const int error = errno; !created) fault(error, "cannot create an address handle");
  addresses_[++last_handle_] = std::move(created);
  return last_handle_;
}

void Domain::destroy_address(Handle address) {
  look_up(addresses_, address, "address handle");
  addresses_.erase(address);
}

WindowKeys Domain::allocate_window() {
  std::unique_ptr<ibv_mw, Release> created(ibv_alloc_mw(pd_, IBV_MW_TYPE_2));
  if (const int error = errno; !created) fault(error, "cannot allocate a memory window");
  const WindowKeys keys{++last_handle_, created->rkey};
  windows_[keys.handle] = std::move(created);
  return keys;
}

void Domain::deallocate_window(Handle window) {
  look_up(windows_, window, "memory window");
  windows_.erase(window);
}

const Region& Domain::region_with_lkey(std::uint32_t lkey) const {
  return look_up(regions_by_lkey_, lkey, "lkey");
}

const Region& Domain::region(Handle handle) const {
  return look_up(regions_, handle, "region");
}

ibv_ah* Domain::address(Handle handle) const {
  return &look_up(addresses_, handle, "address handle");
}

ibv_mw* Domain::window(Handle handle) const {
  return &look_up(windows_, handle, "memory window");
}

void Domain::require_window_with_rkey(std::uint32_t rkey) const {
  // The low byte is a tag, which changes with each binding.
  for (const auto& [handle, window] : windows_) {
    if (window->rkey >> 8 == rkey >> 8) return;
  }
  fault(EINVAL, "the guest has no memory window with rkey " + hex(rkey));
}

}  // namespace nicasim::guest
