#include "sim/config/patterns.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <random>
#include <set>
#include <stdexcept>

#include "sim/core/nearest.h"

namespace nicasim::traffic {
namespace {

using Hosts = std::vector<const Host*>;

// Sattolo's algorithm: one cycle through all, so nobody gets itself. std::shuffle differs between
// standard libraries.
Hosts random_successors(Hosts hosts, std::mt19937_64& random) {
  for (std::size_t last = hosts.size() - 1; last > 0; --last) {
    std::swap(hosts[last], hosts[random() % last]);
  }
  return hosts;
}

std::pair<Terminal, Terminal> terminals(const Host& from, const Host& to) {
  const auto own = std::ranges::find_if(from.addresses, &wire::IpAddress::is_v4);
  const auto peer = std::ranges::find_if(to.addresses, &wire::IpAddress::is_v4);
  if (own != from.addresses.end() && peer != to.addresses.end()) {
    return {{from.name, *own}, {to.name, *peer}};
  }
  return {{from.name, from.addresses.front()}, {to.name, to.addresses.front()}};
}

class Planner {
 public:
  Planner(const std::vector<Host>& hosts, std::uint64_t seed) : hosts_(hosts), random_(seed) {
    for (const Host& host : hosts) by_name_[host.name] = &host;
  }

  void add(const Pattern& pattern) {
    const bool permutes = pattern.kind == Pattern::Kind::kPermutation;
    const Host* const receiver = permutes ? nullptr : &find(pattern.receiver);
    const Hosts senders = senders_of(pattern, receiver);
    if (senders.size() < (permutes ? 2 : 1)) {
      throw std::invalid_argument(
          fmt::format("{}{} needs two hosts or more", pattern.origin, pattern.name));
    }
    const Hosts receivers =
        permutes ? random_successors(senders, random_) : Hosts(senders.size(), receiver);
    for (std::size_t i = 0; i < senders.size(); ++i) add_flow(pattern, *senders[i], *receivers[i]);
  }

  std::vector<Flow> flows;

 private:
  const Host& find(const HostName& wanted) const {
    if (const auto found = by_name_.find(wanted.name); found != by_name_.end()) {
      return *found->second;
    }
    std::vector<std::string_view> names;
    names.reserve(hosts_.size());
    for (const Host& host : hosts_) names.emplace_back(host.name);
    throw std::invalid_argument(fmt::format("{}there is no host '{}'; {}", wanted.origin,
                                            wanted.name, suggest(wanted.name, names, "hosts")));
  }

  Hosts senders_of(const Pattern& pattern, const Host* receiver) const {
    Hosts senders;
    for (const HostName& name : pattern.senders) {
      const Host* const sender = &find(name);
      if (sender == receiver) {
        throw std::invalid_argument(fmt::format("{}{} is the receiver", name.origin, name.name));
      }
      if (std::ranges::count(senders, sender) != 0) {
        throw std::invalid_argument(fmt::format("{}{} is named twice", name.origin, name.name));
      }
      senders.push_back(sender);
    }
    if (!senders.empty()) return senders;
    for (const Host& host : hosts_) {
      if (&host != receiver) senders.push_back(&host);
    }
    return senders;
  }

  void add_flow(const Pattern& pattern, const Host& from, const Host& to) {
    const std::string name =
        pattern.kind == Pattern::Kind::kFlow ? pattern.name : pattern.name + '-' + from.name;
    if (!names_.insert(name).second) {
      throw std::invalid_argument(fmt::format("{}another flow is called {}", pattern.origin, name));
    }
    if (flows.size() == kMostFlows) {
      throw std::invalid_argument(
          fmt::format("{}there are more than {} flows", pattern.origin, flows.size()));
    }
    const auto [source, destination] = terminals(from, to);
    flows.push_back(
        {name, static_cast<std::uint32_t>(flows.size()), source, destination, pattern.transfer});
  }

  const std::vector<Host>& hosts_;
  std::map<std::string_view, const Host*> by_name_;
  std::mt19937_64 random_;
  std::set<std::string> names_;
};

}  // namespace

std::vector<Flow> plan_flows(const std::vector<Pattern>& patterns, const std::vector<Host>& hosts,
                             std::uint64_t seed) {
  Planner planner(hosts, seed);
  for (const Pattern& pattern : patterns) planner.add(pattern);
  return std::move(planner.flows);
}

}  // namespace nicasim::traffic
