#include "sim/hca/memory.h"

#include <sys/mman.h>

#include <algorithm>

#include "sim/hca/diagnostics.h"

namespace nicasim::hca {
namespace {

constexpr unsigned kRemoteChanges = IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_ATOMIC;
constexpr unsigned kKnownAccess =
    IBV_ACCESS_LOCAL_WRITE | kRemoteChanges | IBV_ACCESS_REMOTE_READ | IBV_ACCESS_MW_BIND |
    IBV_ACCESS_ZERO_BASED | IBV_ACCESS_ON_DEMAND | IBV_ACCESS_HUGETLB | IBV_ACCESS_OPTIONAL_RANGE;

}  // namespace

std::uint64_t total_length(std::span<const ibv_sge> list) {
  std::uint64_t total = 0;
  for (const ibv_sge& range : list) total += range.length;
  return total;
}

void MemoryKey::register_range(std::shared_ptr<ProtectionDomain> domain,
                               const abi::RegisterMemory& range) {
  const bool writable = (range.access & IBV_ACCESS_LOCAL_WRITE) != 0;
  if ((range.access & ~kKnownAccess) != 0) {
    throw Refusal(EINVAL, "bad_access", "unknown access flags {:#x}", range.access & ~kKnownAccess);
  }
  if ((range.access & kRemoteChanges) != 0 && !writable) {
    throw Refusal(EINVAL, "bad_access", "remote write and atomic access need local write access");
  }
  if (range.length > ~range.address || range.length > ~range.iova) {
    throw Refusal(EINVAL, "bad_range", "the range wraps around the address space");
  }
  const unsigned needed = writable ? PROT_WRITE : PROT_READ;
  if ((range.access & IBV_ACCESS_ON_DEMAND) == 0 && (range.mapped & needed) == 0) {
    throw Refusal(EFAULT, "bad_range", "{} bytes at {:#x} are not all mapped and {}", range.length,
                  range.address, writable ? "writable" : "readable");
  }
  const bool zero_based = (range.access & IBV_ACCESS_ZERO_BASED) != 0;
  set_extent({zero_based ? 0 : range.iova, range.length, range.address, range.access});
  domain_ = std::move(domain);
}

// What the key has let in must be in memory before the program takes that memory back.
void MemoryKey::set_extent(const Extent& extent) {
  if (BurstPool* const pool = domain_ ? domain_->space().bursts() : nullptr) pool->settle();
  extent_ = extent;
}

std::optional<std::uint64_t> MemoryKey::locate(std::uint64_t iova, std::uint64_t length,
                                               unsigned access) const {
  const std::uint64_t offset = iova - extent_.iova;
  if ((extent_.access & access) != access || iova < extent_.iova || offset > extent_.length ||
      length > extent_.length - offset) {
    return {};
  }
  return extent_.address + offset;
}

MemoryKey* ProtectionDomain::find(std::uint32_t key) const {
  MemoryKey* found = keys_.find(key >> 8);
  return found != nullptr && found->key() == key && found->domain_.get() == this ? found : nullptr;
}

MemoryKey* ProtectionDomain::find_region(std::uint32_t key) const {
  MemoryKey* found = find(key);
  return found != nullptr && found->is_region() ? found : nullptr;
}

std::optional<std::uint64_t> ProtectionDomain::locate(const ibv_sge& range, unsigned access) const {
  const MemoryKey* region = find_region(range.lkey);
  if (region == nullptr) return {};
  return region->locate(range.addr, range.length, access);
}

std::optional<std::uint64_t> ProtectionDomain::locate(const RemoteRange& range,
                                                      unsigned access) const {
  const MemoryKey* key = find(range.key);
  if (key == nullptr) return {};
  if (key->kind_ == MemoryKey::Kind::kWindowType2 && key->qp_number_ != range.qp_number) return {};
  return key->locate(range.address, range.length, access);
}

bool ProtectionDomain::allows(std::span<const ibv_sge> list, unsigned access) const {
  return std::all_of(list.begin(), list.end(), [&](const ibv_sge& range) {
    return range.length == 0 || locate(range, access);
  });
}

template <typename Byte, typename Move>
bool ProtectionDomain::walk(std::span<const ibv_sge> list, std::uint64_t offset,
                            std::span<Byte> data, unsigned access, Move move) const {
  for (const ibv_sge& range : list) {
    if (data.empty()) break;
    if (offset >= range.length) {
      offset -= range.length;
      continue;
    }
    const std::size_t count = std::min<std::size_t>(range.length - offset, data.size());
    const auto address = locate(range, access);
    const std::uint64_t following = range.length - offset - count;
    if (!address || !move(*address + offset, data.first(count), following)) return false;
    data = data.subspan(count);
    offset = 0;
  }
  return data.empty();
}

bool ProtectionDomain::gather(std::span<const ibv_sge> list, std::uint64_t offset,
                              std::span<std::uint8_t> data, Burst& burst) const {
  return walk(list, offset, data, 0,
              [&](std::uint64_t address, auto part, std::uint64_t following) {
                return burst.read(*space_, address, part, following);
              });
}

bool ProtectionDomain::scatter(std::span<const ibv_sge> list, std::uint64_t offset,
                               std::span<const std::uint8_t> data, Burst& burst, bool last) const {
  constexpr unsigned kAccess = IBV_ACCESS_LOCAL_WRITE;
  if (data.empty()) return burst.flush(*space_);
  return walk(list, offset, data, kAccess,
              [&](std::uint64_t address, auto part, std::uint64_t following) {
                return burst.write(*space_, address, part, last ? 0 : following);
              });
}

bool ProtectionDomain::allows(const RemoteRange& range, unsigned access) const {
  return range.length == 0 || locate(range, access);
}

bool ProtectionDomain::read(const RemoteRange& range, unsigned access, std::span<std::uint8_t> data,
                            Burst& burst) const {
  if (range.length == 0) return data.empty();
  const auto address = locate(range, access);
  return address && data.size() <= range.length &&
         burst.read(*space_, *address, data, range.length - data.size());
}

bool ProtectionDomain::write(const RemoteRange& range, unsigned access,
                             std::span<const std::uint8_t> data, Burst& burst) const {
  if (range.length == 0) return data.empty();
  const auto address = locate(range, access);
  return address && data.size() <= range.length &&
         burst.write(*space_, *address, data, range.length - data.size());
}

bool ProtectionDomain::bind_window(const abi::SendEntry& request, std::uint32_t qp_number) const {
  const auto& bind = request.bind;
  MemoryKey* window = keys_.find(bind.window_key >> 8);
  if (window == nullptr || window->is_region() || window->domain_.get() != this) return false;
  const bool type2 = window->kind_ == MemoryKey::Kind::kWindowType2;
  const bool zero_based = (bind.access & IBV_ACCESS_ZERO_BASED) != 0;
  if (type2 ? window->region_ || bind.length == 0 : zero_based) return false;

  MemoryKey::Extent extent;
  std::shared_ptr<MemoryKey> bound_to;
  if (bind.length > 0) {
    MemoryKey* region = find_region(bind.region_key);
    if (region == nullptr) return false;
    const bool changes = (bind.access & kRemoteChanges) != 0;
    const auto address = region->locate(
        request.address, bind.length, IBV_ACCESS_MW_BIND | (changes ? IBV_ACCESS_LOCAL_WRITE : 0));
    if (!address) return false;
    extent = {zero_based ? 0 : request.address, bind.length, *address, bind.access};
    bound_to = region->shared_from_this();
  }
  window->set_extent(extent);
  window->region_ = std::move(bound_to);
  window->tag_ = request.rkey;
  window->qp_number_ = qp_number;
  return true;
}

bool ProtectionDomain::invalidate_window(std::uint32_t key) const {
  MemoryKey* window = find(key);
  if (window == nullptr || window->kind_ != MemoryKey::Kind::kWindowType2) return false;
  window->set_extent({});
  window->region_.reset();
  return true;
}

}  // namespace nicasim::hca
