#include "sim/hca/process.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <sys/syscall.h>

#include <climits>

#include "sim/hca/diagnostics.h"

namespace nicasim::hca {

abi::SharedMemory allocate_shared(std::size_t bytes, UniqueFd& fd) {
  fd = abi::SharedMemory::create(bytes);
  if (!fd) throw out_of_resources();
  abi::SharedMemory memory(fd.get(), bytes);
  if (!memory) throw out_of_resources();
  return memory;
}

Waker::Waker(std::function<void()> on_wake)
    : on_wake_(std::move(on_wake)), page_(allocate_shared(sizeof(abi::WakePage), fd_)) {}

UniqueFd Waker::share() const {
  UniqueFd copy(::fcntl(fd_.get(), F_DUPFD_CLOEXEC, 0));
  if (!copy) throw out_of_resources();
  return copy;
}

void Waker::wake() const {
  auto& page = page_.as<abi::WakePage>();
  ++page.activity;
  if (page.sleeping.exchange(0) != 0) ::syscall(SYS_futex, &page.activity, FUTEX_WAKE, INT_MAX);
  on_wake_();
}

bool Process::read(std::uint64_t address, std::span<std::uint8_t> data) {
  return ::pread(memory_.get(), data.data(), data.size(), static_cast<off_t>(address)) ==
         std::ssize(data);
}

bool Process::write(std::uint64_t address, std::span<const std::uint8_t> data) {
  return ::pwrite(memory_.get(), data.data(), data.size(), static_cast<off_t>(address)) ==
         std::ssize(data);
}

}  // namespace nicasim::hca
