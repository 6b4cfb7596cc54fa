// Who sends to whom.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "sim/config/flow.h"

namespace nicasim::traffic {

// A host as the testbed file names it.
struct HostName {
  std::string name;
  std::string origin;  // starts a message about it
};

struct Pattern {
  enum class Kind { kFlow, kIncast, kPermutation };

  Kind kind;
  std::string name;
  std::string origin;
  std::vector<HostName> senders;  // none means every host but `receiver`
  HostName receiver;              // a permutation has none
  Transfer transfer;
};

struct Host {
  std::string name;
  // Of its untagged interface: the link-local one, then the others.
  std::vector<wire::IpAddress> addresses;
};

// The same arguments give the same flows on any machine. Throws std::invalid_argument.
std::vector<Flow> plan_flows(const std::vector<Pattern>& patterns, const std::vector<Host>& hosts,
                             std::uint64_t seed);

}  // namespace nicasim::traffic
