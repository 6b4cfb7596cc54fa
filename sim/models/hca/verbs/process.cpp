#include "sim/models/hca/verbs/process.h"

#include <linux/futex.h>
#include <linux/magic.h>
#include <sys/syscall.h>
#include <sys/vfs.h>

#include <climits>

#include "driver/abi/verbs_queues.h"
#include "sim/models/hca/bus/diagnostics.h"

namespace nicasim::hca {
namespace {

enum OpenDescriptor { kMem, kMaps, kUserfaultfd, kOpenDescriptors };

// Reading any other kind of file could block the simulator.
bool is_in_procfs(const UniqueFd& fd) {
  struct statfs status {};
  return ::fstatfs(fd.get(), &status) == 0 && status.f_type == PROC_SUPER_MAGIC;
}

Denial unless_whole(ssize_t moved, std::uint64_t address, std::size_t size) {
  if (moved == static_cast<ssize_t>(size)) return {};
  if (moved == 0) return "its process has ended";
  return fmt::format("the {} bytes at {:#x} are not all mapped", size, address);
}

}  // namespace

Process::Process(Scheduler& scheduler, pid_t id, std::vector<UniqueFd> fds,
                 std::function<void()> on_wake)
    : map(std::move(fds[kMaps])),
      unmaps(scheduler, std::move(fds[kUserfaultfd])),
      bursts(std::make_shared<BurstPool>(scheduler)),
      id_(id),
      memory_(std::move(fds[kMem])),
      on_wake_(std::move(on_wake)),
      wake_page_fd_(abi::SharedMemory::create(sizeof(abi::WakePage))) {
  if (wake_page_fd_) wake_page_ = abi::SharedMemory(wake_page_fd(), sizeof(abi::WakePage));
  if (!wake_page_) throw out_of_resources();
}

Denial Process::read(std::uint64_t address, std::span<std::uint8_t> data) const {
  return unless_whole(::pread(memory_.get(), data.data(), data.size(), static_cast<off_t>(address)),
                      address, data.size());
}

Denial Process::write(std::uint64_t address, std::span<const std::uint8_t> data) const {
  return unless_whole(
      ::pwrite(memory_.get(), data.data(), data.size(), static_cast<off_t>(address)), address,
      data.size());
}

void Process::wake() const {
  auto& page = wake_page_.as<abi::WakePage>();
  ++page.activity;
  if (page.sleeping.exchange(0) != 0) ::syscall(SYS_futex, &page.activity, FUTEX_WAKE, INT_MAX);
  on_wake_();
}

std::shared_ptr<Process> ProcessTable::find_or_add(Scheduler& scheduler, pid_t id,
                                                   std::uint64_t image, std::vector<UniqueFd> fds) {
  fds.resize(kOpenDescriptors);
  if (!is_in_procfs(fds[kMem]) || !is_in_procfs(fds[kMaps])) {
    throw Refusal(EPROTO, "protocol", "a connection opens with its mem and maps from /proc");
  }
  const std::pair key(id, image);
  if (const auto known = processes_.find(key); known != processes_.end()) {
    return known->second.lock();
  }
  std::shared_ptr<Process> process(
      new Process(scheduler, id, std::move(fds), [this, id] { on_contact(id); }),
      [this, key](Process* last) {
        processes_.erase(key);
        delete last;
      });
  processes_[key] = process;
  return process;
}

}  // namespace nicasim::hca
