#pragma once

#include "sim/testbed/config.h"

namespace nicasim::testbed {

// On a host, a link to the installation's libraries, whose own path may not suit LD_PRELOAD.
inline constexpr const char* kHostLibraryLink = "/run/nicasim/lib";

// Gives the calling thread's mount namespace, which must be new, the files of a host with an RDMA
// adapter: its own /run and /etc/hosts, and the adapter's entries in /sys and /dev. The host's
// interfaces must exist already.
void mount_host_files(const TestbedConfig& testbed, const HostConfig& host);

}  // namespace nicasim::testbed
