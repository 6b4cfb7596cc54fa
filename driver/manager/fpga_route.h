// A real RDMA device connects a queue pair only to an address that its host can resolve. The FPGA
// answers no ARP, so its address needs a route and a permanent neighbour entry.
#pragma once

#include <string>

#include "driver/manager/netdev.h"

namespace nicasim::manager {

class FpgaRoute {
 public:
  explicit FpgaRoute(const Netdev& netdev) : netdev_(netdev) {}
  FpgaRoute(const FpgaRoute&) = delete;
  FpgaRoute& operator=(const FpgaRoute&) = delete;
  ~FpgaRoute();  // removes what add() added

  bool exists() const { return has_route() && has_neighbour(); }
  // Adds whichever is missing. Failures are Refusal.
  void add();
  // The shell commands that do the same.
  std::string commands() const;

 private:
  bool has_route() const;
  bool has_neighbour() const;
  void check(int error) const;

  const Netdev& netdev_;
  bool added_route_ = false;
  bool added_neighbour_ = false;
};

}  // namespace nicasim::manager
