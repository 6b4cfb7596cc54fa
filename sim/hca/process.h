// The adapter's ways into a program: its memory, and the means to wake it.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>

#include "driver/abi/shared_memory.h"
#include "driver/abi/verbs_commands.h"
#include "sim/core/scheduler.h"
#include "sim/hca/burst_pool.h"

namespace nicasim::hca {

// Maps new shared memory and leaves its descriptor in `fd`. Throws Refusal.
abi::SharedMemory allocate_shared(std::size_t bytes, UniqueFd& fd);

// Wakes the threads of one process that sleep in ibv_poll_cq.
class Waker {
 public:
  explicit Waker(std::function<void()> on_wake);
  UniqueFd share() const;
  void wake() const;

 private:
  std::function<void()> on_wake_;
  UniqueFd fd_;
  abi::SharedMemory page_;
};

class Process final : public AddressSpace {
 public:
  // `memory` is its /proc/self/mem.
  Process(Scheduler& scheduler, UniqueFd memory, std::shared_ptr<Waker> waker)
      : memory_(std::move(memory)), waker_(std::move(waker)), bursts_(scheduler, *this) {}

  const std::shared_ptr<Waker>& waker() const { return waker_; }

  bool read(std::uint64_t address, std::span<std::uint8_t> data) override;
  bool write(std::uint64_t address, std::span<const std::uint8_t> data) override;
  void wake() override { waker_->wake(); }
  BurstPool* bursts() override { return &bursts_; }

 private:
  UniqueFd memory_;
  std::shared_ptr<Waker> waker_;
  BurstPool bursts_;
};

}  // namespace nicasim::hca
