// What a guest's manager says to its host's, over virtio-serial. It is NICA's, byte for byte, and
// has the header and the errors of manager_protocol.h. docs/vms.md describes the exchanges.
#pragma once

#include <cstdint>

#include "driver/abi/manager_protocol.h"
#include "driver/card/types.h"

namespace nicasim::manager::vm {

enum class Opcode : std::uint16_t {
  kIntroduce = 1,
  kCountRings = 2,
  kGetUuid = 3,
  kCreate = 4,
  kDestroy = 5,
  kAttach = 6,
  kDetach = 7,
  kCreateRing = 8,
  kDestroyRing = 9,
  kUpdateCredits = 10,
  kAccess = 11,

  kListSlots = 65,  // an addition: kGetUuid has room for one slot only
};

// The other bodies are the same as those of the clients' protocol.

struct Identity {
  card::MacAddress mac;
  std::uint16_t padding;
  std::uint32_t address;
};

struct CreateRequest {
  card::Uuid uuid;
  std::uint32_t log_dram_size;
};

struct FlowRequest {
  std::uint32_t address;
  std::uint16_t port;
  std::uint16_t padding;
  std::uint32_t instance;
};

static_assert(sizeof(Identity) == 12);
static_assert(sizeof(CreateRequest) == 20);
static_assert(sizeof(FlowRequest) == 12);

}  // namespace nicasim::manager::vm
