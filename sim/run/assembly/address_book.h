#pragma once

#include <optional>
#include <string_view>
#include <unordered_map>

#include "sim/config/testbed.h"

namespace nicasim::testbed {

// The MAC address for each IP address of a testbed. All adapters share one, so that neither their
// size nor the cost of a packet grows with the number of hosts.
class AddressBook {
 public:
  explicit AddressBook(const TestbedConfig& testbed) {
    for (const Neighbour& entry : testbed.neighbours_of({})) {
      macs_[{entry.vlan, entry.address}] = entry.mac;
    }
  }

  std::optional<wire::MacAddress> find(std::optional<std::uint16_t> vlan,
                                       const wire::IpAddress& address) const {
    const auto found = macs_.find({vlan, address});
    return found == macs_.end() ? std::nullopt : std::optional(found->second);
  }

 private:
  using Key = std::pair<std::optional<std::uint16_t>, wire::IpAddress>;
  struct Hash {
    std::size_t operator()(const Key& key) const {
      const auto& bytes = key.second.bytes;
      return std::hash<std::string_view>{}(
          {reinterpret_cast<const char*>(bytes.data()), bytes.size()});
    }
  };

  std::unordered_map<Key, wire::MacAddress, Hash> macs_;
};

}  // namespace nicasim::testbed
