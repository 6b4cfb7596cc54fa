#include "driver/manager/foreign_fd.h"

#include <exception>
#include <thread>

#include "driver/manager/netdev.h"
#include "driver/manager/no_lingering.h"

namespace nicasim::manager {

void ForeignFd::reset() noexcept {
  if (!fd_ || is_udp_socket(fd_.get())) return fd_.reset();
  const NoLingering no_lingering;
  try {
    std::thread([fd = std::move(fd_)]() mutable {
      const NoLingering on_that_thread;
      fd.reset();
    }).detach();
  } catch (const std::exception&) {
    // Out of threads. Unwinding has closed it here instead.
  }
}

}  // namespace nicasim::manager
