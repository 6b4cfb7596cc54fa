// What Linux does when a program names a peer: it checks the address, and finds the next hop.
#pragma once

#include "driver/abi/verbs_commands.h"
#include "sim/models/hca/bus/port_status.h"

namespace nicasim::hca {

class AddressResolver {
 public:
  AddressResolver(const HcaConfig& config, const PortStatus& status, NeighbourSearch search)
      : config_(config), status_(status), search_(std::move(search)) {}

  // Throws Refusal, saying what is wrong.
  abi::AddressVector resolve(const ibv_ah_attr& address) const;
  // The second throws Refusal or NeighbourPending.
  NextHop next_hop(const ibv_global_route& route) const;
  void require_next_hop(abi::AddressVector& address) const;

 private:
  ibv_global_route route_to_lid(std::uint16_t lid) const;

  const HcaConfig& config_;
  const PortStatus& status_;
  NeighbourSearch search_;
};

// For a host without a network stack, whose resolver knows everyone.
NeighbourSearch search_by(NeighbourResolver resolve);

}  // namespace nicasim::hca
