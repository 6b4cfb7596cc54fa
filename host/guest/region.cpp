#include "host/guest/region.h"

#include <algorithm>
#include <tuple>

#include "host/guest/fault.h"

namespace nicasim::guest {
namespace {

constexpr unsigned kNeedsOneKey = IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_WRITE |
                                  IBV_ACCESS_REMOTE_ATOMIC | IBV_ACCESS_MW_BIND;
constexpr unsigned kChanges =
    IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_ATOMIC;
constexpr unsigned kSupported = kNeedsOneKey | kChanges | IBV_ACCESS_OPTIONAL_RANGE;

}  // namespace

Region::Region(ibv_pd* pd, const PageTable& memory, Address address, std::uint64_t length,
               unsigned access)
    : address_(address) {
  if ((access & ~kSupported) != 0) {
    fault(EOPNOTSUPP, "a guest cannot have the access flags " + hex(access & ~kSupported));
  }
  if (length == 0) fault(EINVAL, "the range at " + hex(address) + " is empty");
  std::vector<PageTable::Run> runs =
      memory.runs(address, length, (access & kChanges) != 0 ? Rights::kReadWrite : Rights::kRead);
  if (runs.size() > 1) {
    alias_ = Alias::of(runs);
    const int error = errno;
    if (alias_) {
      runs = {alias_->bytes()};
    } else if ((access & kNeedsOneKey) != 0) {
      fault(error == EINVAL ? EOPNOTSUPP : error,
            "remote access needs one key, and the scattered pages at " + hex(address) +
                " cannot be mapped side by side" +
                (error == EINVAL ? "; back the guest with shared memory" : ""));
    }
  }

  std::uint64_t offset = 0;
  for (const PageTable::Run run : runs) {
    connect::Owned<ibv_mr, ibv_dereg_mr> mr(
        ibv_reg_mr_iova2(pd, run.data(), run.size(), address + offset, access));
    if (const int error = errno; !mr) fault(error, "cannot register " + hex(address + offset));
    offset += run.size();
    pieces_.push_back({offset, std::move(mr)});
  }
}

void Region::split(const ibv_sge& range, std::vector<ibv_sge>& list) const {
  const std::uint64_t length = pieces_.back().end;
  std::uint64_t offset = range.addr - address_;
  if (offset > length || range.length > length - offset) {
    fault(EFAULT, std::to_string(range.length) + " bytes at " + hex(range.addr) +
                      " are not within the region of lkey " + hex(range.lkey));
  }
  const std::uint64_t end = offset + range.length;
  auto piece = std::partition_point(pieces_.begin(), pieces_.end(),
                                    [&](const Piece& other) { return other.end <= offset; });
  for (; offset < end; ++piece) {
    const auto count = static_cast<std::uint32_t>(std::min(end, piece->end) - offset);
    list.push_back({address_ + offset, count, piece->mr->lkey});
    offset += count;
  }
}

void Region::deregister() {
  if (const int error = ibv_dereg_mr(first()); error != 0) {
    fault(error, "cannot deregister the range at " + hex(address_));
  }
  std::ignore = pieces_.front().mr.release();
  pieces_.clear();
}

}  // namespace nicasim::guest
