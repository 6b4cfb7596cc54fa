#include "sim/hca/process.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include <array>
#include <climits>
#include <cstring>

#include "driver/abi/unix_socket.h"
#include "sim/hca/diagnostics.h"

namespace nicasim::hca {
namespace {

constexpr Time kBacklogRetry = std::chrono::milliseconds(1);

Refusal out_of_resources() {
  return {ENOMEM, "simulator_resources", "the simulator has run out of resources: {}",
          std::strerror(errno)};
}

}  // namespace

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

EventChannel::EventChannel(Scheduler& scheduler, UniqueFd& reader) : scheduler_(scheduler) {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) < 0) {
    throw out_of_resources();
  }
  socket_.reset(ends[0]);
  reader.reset(ends[1]);
}

void EventChannel::post(abi::Event event) {
  backlog_.push_back(event);
  if (backlog_.size() == 1) send_backlog();
}

void EventChannel::send_backlog() {
  for (; !backlog_.empty(); backlog_.pop_front()) {
    // Any other failure means that the program has closed its end.
    if (send_with_fds(socket_.get(), bytes_of(backlog_.front()), {}, MSG_DONTWAIT) < 0 &&
        errno == EAGAIN) {
      if (!retry_)
        retry_ = scheduler_.make_timeout([this] { send_backlog(); }, [] { return true; });
      retry_->set(scheduler_.now() + kBacklogRetry);
      return;
    }
  }
}

}  // namespace nicasim::hca
