#pragma once

#include <map>

#include "driver/card/seams.h"
#include "driver/manager/netdev.h"

namespace nicasim::manager {

// The queue pairs of an interface's real RDMA device, as RDMA netlink lists them. Refuses with
// ENODEV while the interface has no such device.
class KernelQps final : public card::QpDirectory {
 public:
  explicit KernelQps(const Netdev& netdev) : netdev_(netdev) {}

  std::optional<pid_t> owner_of(std::uint32_t qp_number) override;

 private:
  struct Port {
    std::uint32_t device;
    std::uint32_t number;
    bool operator==(const Port&) const = default;
  };

  struct Owner {
    std::optional<std::uint32_t> domain;  // the kernel's number for the protection domain
    pid_t process;
  };

  Port find_port() const;

  const Netdev& netdev_;
  std::optional<Port> port_;
  std::map<std::uint32_t, Owner> known_;  // by QP number
};

}  // namespace nicasim::manager
