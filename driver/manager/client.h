// Who asks things of the manager.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <string>

#include "driver/abi/tenant_protocol.h"
#include "driver/card/types.h"

namespace nicasim::manager {

// As an administrator has described it. Nothing here comes from the guest.
struct Vm {
  std::string name;
  std::uint32_t address;  // IPv4, in host byte order
  card::MacAddress mac;
  std::string socket;  // where its hypervisor listens
  std::chrono::milliseconds timeout;
};

// One connection, known by its address. The kernel vouches for the ids, of which a VM has none.
struct Client {
  static constexpr uid_t kNoUser = -1;

  pid_t pid = 0;
  uid_t uid = kNoUser;
  const Vm* vm = nullptr;

  std::string tenant() const {
    return vm != nullptr ? std::string(abi::kVmPrefix) + vm->name
                         : std::string(abi::kUserPrefix) + std::to_string(uid);
  }
};

// Keeps a connection to each VM.
class VmChannels {
 public:
  virtual ~VmChannels() = default;
  virtual void open(const Vm& vm) = 0;
  virtual void close(const Vm& vm) = 0;  // and disconnects its client
};

}  // namespace nicasim::manager
