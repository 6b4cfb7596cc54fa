// QP 1, on which connection managers talk to each other.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "sim/wire/address.h"

namespace nicasim::hca {

inline constexpr std::uint32_t kManagementQp = 1;
inline constexpr std::uint32_t kManagementQkey = 0x80010000;

struct ManagementDatagram {
  std::uint8_t gid_index;  // of this end, whichever way the datagram goes
  wire::IpAddress peer;
  std::vector<std::uint8_t> payload;
};

using ManagementHandler = std::function<void(const ManagementDatagram&)>;

}  // namespace nicasim::hca
