#include "sim/run/batch/partition.h"

#include <algorithm>

namespace nicasim::testbed {

std::vector<std::size_t> partition(const TestbedConfig& config, const Topology& topology,
                                   std::size_t ranks) {
  std::vector<std::size_t> rank_of(topology.places.size(), 0);
  const auto far_end = [&](std::size_t host) {
    return topology.wires[topology.places[host].wires_out[0]].to;
  };
  // Returns the first rank that got none.
  const auto deal = [&](bool has_fpga, std::size_t first_rank) {
    std::vector<std::size_t> hosts;
    for (std::size_t host = 0; host < config.hosts.size(); ++host) {
      if (config.hosts[host].has_fpga == has_fpga) hosts.push_back(host);
    }
    std::ranges::stable_sort(hosts, {}, far_end);
    const std::size_t takers = std::min(ranks - first_rank, hosts.size());
    for (std::size_t at = 0; at < hosts.size(); ++at) {
      rank_of[hosts[at]] = first_rank + at * takers / hosts.size();
    }
    return first_rank + takers;
  };
  deal(false, deal(true, 0) % ranks);

  for (std::size_t place = config.hosts.size(); place < rank_of.size(); ++place) {
    std::vector<std::size_t> hosts_on(ranks);
    for (const std::size_t wire : topology.places[place].wires_out) {
      const std::size_t neighbour = topology.wires[wire].to;
      if (neighbour < config.hosts.size()) ++hosts_on[rank_of[neighbour]];
    }
    // The last of equals, since rank 0 also writes the results.
    rank_of[place] = hosts_on.rend() - std::max_element(hosts_on.rbegin(), hosts_on.rend()) - 1;
  }
  return rank_of;
}

}  // namespace nicasim::testbed
