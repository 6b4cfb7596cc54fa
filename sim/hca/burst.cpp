#include "sim/hca/burst.h"

#include <algorithm>
#include <utility>

namespace nicasim::hca {

bool Burst::fill(AddressSpace& space, std::uint64_t address, std::uint64_t wanted) {
  buffer_ = space.lend_buffer();
  if (!buffer_) return false;
  start_ = address;
  end_ = address + std::min<std::uint64_t>(wanted, buffer_->size());
  if (!space.read(address, std::span(*buffer_).first(end_ - start_))) buffer_.reset();
  return !empty();
}

bool Burst::read(AddressSpace& space, std::uint64_t address, std::span<std::uint8_t> data,
                 std::uint64_t following) {
  const std::uint64_t end = address + data.size();
  if (empty() || address < start_ || end > end_) {
    buffer_.reset();
    if (following == 0 || !fill(space, address, data.size() + following)) {
      return space.read(address, data);
    }
  }
  std::copy_n(buffer_->begin() + (address - start_), data.size(), data.begin());
  if (end == end_) buffer_.reset();
  return true;
}

bool Burst::write(AddressSpace& space, std::uint64_t address, std::span<const std::uint8_t> data,
                  std::uint64_t following) {
  if (empty()) {
    if (following == 0 || !(buffer_ = space.lend_buffer())) return space.write(address, data);
    start_ = end_ = address;
  }
  // The region has been registered anew in mid-message, so the earlier bytes have lost their place.
  if (address != end_) return false;
  std::copy_n(data.begin(), data.size(), buffer_->begin() + (end_ - start_));
  end_ += data.size();
  const bool has_room = end_ - start_ + AddressSpace::kLongestAccess <= buffer_->size();
  return (following > 0 && has_room) || flush(space);
}

bool Burst::flush(AddressSpace& space) {
  const auto buffer = std::exchange(buffer_, nullptr);
  return !buffer || space.write(start_, std::span(*buffer).first(end_ - start_));
}

}  // namespace nicasim::hca
