// Stands in for the kernel's /dev/infiniband/rdma_cm. Failures are -1 with errno.
#pragma once

#include <sys/types.h>

#include <cstddef>
#include <span>

namespace nicasim::cm {

inline constexpr const char* kDeviceNode = "/dev/infiniband/rdma_cm";

// `flags` are those of open(2).
int open_channel(const char* socket_path, int flags);

// Keeps errno, is safe in a signal handler, and makes no system call until a channel is opened.
bool is_channel(int fd);

// Does what a write of `bytes` to the kernel's device does.
ssize_t execute(int channel, std::span<const std::byte> bytes);

}  // namespace nicasim::cm
