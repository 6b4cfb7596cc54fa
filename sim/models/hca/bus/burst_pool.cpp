#include "sim/models/hca/bus/burst_pool.h"

#include <utility>

namespace nicasim::hca {
namespace {

// Twice what a buffer takes to fill at the line's rate.
constexpr Time kLongestHold = std::chrono::microseconds(10);

}  // namespace

BurstPool::BurstPool(Scheduler& scheduler)
    : scheduler_(scheduler), stall_timeout_(scheduler.make_timeout([this] { settle(); })) {}

std::shared_ptr<BurstPool::Buffer> BurstPool::lend(AddressSpace& space, std::uint64_t address) {
  for (Slot& slot : slots_) {
    if (std::exchange(slot.lent, true)) continue;
    if (!slot.buffer) slot.buffer = std::make_unique<Buffer>();
    slot.buffer->start = slot.buffer->end = address;
    slot.buffer->pool = this;
    slot.buffer->space = &space;
    slot.buffer->denial.reset();
    return {slot.buffer.get(), [this, &slot, owner = shared_from_this()](Buffer* buffer) {
              write_out(*buffer);
              slot.lent = false;
            }};
  }
  return nullptr;
}

void BurstPool::hold_back(Buffer& buffer) {
  if (std::exchange(buffer.unwritten, true)) return;
  if (unwritten_++ == 0) stall_timeout_->set(scheduler_.now() + kLongestHold);
}

void BurstPool::write_out(Buffer& buffer) {
  if (!std::exchange(buffer.unwritten, false)) return;
  if (--unwritten_ == 0) stall_timeout_->cancel();
  const std::uint64_t start = std::exchange(buffer.start, buffer.end);
  if (buffer.denial) return;
  buffer.denial = buffer.space->write(start, std::span(buffer.bytes).first(buffer.end - start));
}

void BurstPool::settle() {
  for (Slot& slot : slots_) {
    if (slot.lent) write_out(*slot.buffer);
  }
}

}  // namespace nicasim::hca
