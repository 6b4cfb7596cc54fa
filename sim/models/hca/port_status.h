#pragma once

#include <infiniband/verbs.h>

#include <cstdint>
#include <optional>
#include <vector>

#include "sim/models/hca/config.h"

namespace nicasim::hca {

constexpr std::uint32_t mtu_bytes(ibv_mtu mtu) {
  return 128U << mtu;
}

// What a port takes over from its network interface.
struct InterfaceState {
  bool up = true;
  std::uint32_t mtu = 0;
  std::vector<GidEntry> addresses;  // of its VLANs too
};

// An address keeps its index for as long as it exists, so the table may have gaps.
class GidTable {
 public:
  // Null for a gap, and past the end.
  const GidEntry* at(std::size_t index) const {
    return index < entries_.size() && entries_[index] ? &*entries_[index] : nullptr;
  }
  std::size_t size() const { return entries_.size(); }

  template <typename Predicate>
  std::optional<std::uint8_t> find(Predicate wanted) const {
    for (std::size_t index = 0; index < size(); ++index) {
      if (const GidEntry* entry = at(index); entry != nullptr && wanted(*entry)) return index;
    }
    return {};
  }

  // Returns those that there is no room for.
  std::vector<GidEntry> assign(const std::vector<GidEntry>& addresses);

  bool operator==(const GidTable&) const = default;

 private:
  std::vector<std::optional<GidEntry>> entries_;
};

struct PortStatus {
  ibv_mtu active_mtu() const;

  bool up = true;
  std::uint32_t mtu = 0;
  GidTable gids;
};

}  // namespace nicasim::hca
