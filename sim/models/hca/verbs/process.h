// The adapters' ways into a program: its memory, and the means to wake it.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "driver/base/shared_memory.h"
#include "sim/core/scheduler.h"
#include "sim/models/hca/bus/burst_pool.h"
#include "sim/models/hca/verbs/memory_map.h"
#include "sim/models/hca/verbs/unmap_watch.h"

namespace nicasim::hca {

class Process {
 public:
  // `fds` are those that come with abi::Open. Throws Refusal.
  Process(Scheduler& scheduler, pid_t id, std::vector<UniqueFd> fds, std::function<void()> on_wake);

  pid_t id() const { return id_; }

  // Neither heeds the protection of the pages.
  Denial read(std::uint64_t address, std::span<std::uint8_t> data) const;
  Denial write(std::uint64_t address, std::span<const std::uint8_t> data) const;

  // Wakes its threads that sleep in ibv_poll_cq.
  void wake() const;
  int wake_page_fd() const { return wake_page_fd_.get(); }

  const MemoryMap map;
  UnmapWatch unmaps;
  const std::shared_ptr<BurstPool> bursts;
  std::uint64_t pinned_bytes = 0;
  bool told_of_unwatched_memory = false;

 private:
  pid_t id_;
  UniqueFd memory_;
  std::function<void()> on_wake_;
  UniqueFd wake_page_fd_;
  abi::SharedMemory wake_page_;
};

// The processes that have a device open. The adapters of a testbed share one table, since a
// process may open several, and only one userfaultfd can watch a mapping.
class ProcessTable {
 public:
  // Throws Refusal.
  std::shared_ptr<Process> find_or_add(Scheduler& scheduler, pid_t id, std::uint64_t image,
                                       std::vector<UniqueFd> fds);

  // Hears of each process that sends a message, or gets a completion or a remote write.
  std::function<void(pid_t)> on_contact = [](pid_t /*process*/) {};

 private:
  std::map<std::pair<pid_t, std::uint64_t>, std::weak_ptr<Process>> processes_;
};

}  // namespace nicasim::hca
