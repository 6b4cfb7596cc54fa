// What clients say to nica-manager, over a Unix stream socket, in host byte order.
// Opcodes 1 to 9 are NICA's, byte for byte. docs/manager.md describes the exchanges.
#pragma once

#include <array>
#include <cstdint>

namespace nicasim::abi {

// Where ring messages come from.
inline constexpr std::array<std::uint8_t, 4> kFpgaAddress{10, 0, 0, 1};
inline constexpr std::array<std::uint8_t, 6> kFpgaMac{0, 0, 0, 0, 0, 1};

// No opcode may have a zero low byte: that byte is how a header is told from a descriptor message.
enum class Opcode : std::uint16_t {
  kCreate = 1,
  kDestroy = 2,
  kAccess = 3,
  kAttach = 4,
  kDetach = 5,
  kCreateRing = 6,
  kDestroyRing = 7,
  kUpdateCredits = 8,
  kCreateWithAttributes = 9,

  // Additions, for nicactl. They go by the caller's user rather than by its connection.
  kListSlots = 65,
  kListInstances = 66,
  kListFlows = 67,
  kListRings = 68,
  kListCounters = 69,
  kAccessAsUser = 70,

  // Their bodies are in monitor_protocol.h.
  kArmMonitor = 71,
  kMonitorStatus = 72,
  kReadMonitor = 73,

  // Their bodies are in tenant_protocol.h.
  kCreateInClass = 81,
  kListPlacements = 82,
  kListTenants = 83,
  kSetLimit = 84,
  kListClasses = 85,
  kSetWeight = 86,
  kListVms = 87,
  kAddVm = 88,
  kRemoveVm = 89,

  kTrustIkernel = 100,  // its body is a Uuid
};

inline constexpr std::uint16_t kRequestFlag = 1;

struct MessageHeader {
  Opcode opcode;
  std::uint16_t length;  // of the body
  std::uint16_t flags;
  std::uint16_t status;  // in a reply: 0, or an errno
};

using Uuid = std::array<std::uint8_t, 16>;  // in textual order
using NetdevName = std::array<char, 16>;    // no terminator when it is full

// The body of an error, of attach's "ready", and of a success with nothing to say.
struct EmptyReply {
  std::uint32_t zero;
};

// The request of kDestroy, kAttach and kDetach, and the reply of kCreate.
struct InstanceHandle {
  std::uint32_t instance;
};

// The request of kDestroyRing, and the reply of kCreateRing.
struct RingHandle {
  std::uint32_t ring;
};

struct CreateRequest {
  NetdevName netdev;
  Uuid uuid;
};

struct CreateWithAttributesRequest {
  std::uint32_t size;  // NICA's client leaves it uninitialised
  NetdevName netdev;
  Uuid uuid;
  std::uint32_t log_dram_size;  // 0 for no DRAM
};

struct CreateWithAttributesReply {
  std::uint32_t size;  // of this reply
  std::uint32_t instance;
};

struct AccessRequest {
  std::uint32_t instance;
  std::uint32_t address;
  std::uint32_t value;
  std::uint32_t write;  // anything but 0
};

struct AccessReply {
  std::uint32_t value;  // a write echoes its value
};

// Also the reply of kDetach, as zeros.
struct AttachReply {
  std::uint32_t h2n_flow;
  std::uint32_t n2h_flow;
};

struct CreateRingRequest {
  std::uint32_t instance;
  std::uint32_t qp_number;
};

struct UpdateCreditsRequest {
  std::uint32_t ring;
  std::uint32_t credits;  // receives ever posted, modulo 65536
};

// A listing has an empty request, and its reply is an array of one of these.

struct SlotRecord {
  Uuid uuid;
  std::uint32_t instances_in_use;
  std::uint32_t instances;
};

struct InstanceRecord {
  std::uint32_t instance;
  std::uint32_t pid;
  std::uint32_t uid;
  Uuid uuid;
};

struct FlowRecord {
  std::uint32_t instance;
  std::uint32_t address;
  std::uint32_t port;
  std::uint32_t h2n_flow;
  std::uint32_t n2h_flow;
};

struct RingRecord {
  std::uint32_t ring;
  std::uint32_t instance;
  std::uint32_t qp_number;
  std::uint32_t credit_limit;
};

struct CounterRecord {
  std::array<char, 56> name;  // padded with zeros
  std::uint64_t value;
};

static_assert(sizeof(MessageHeader) == 8);
static_assert(sizeof(CreateRequest) == 32);
static_assert(sizeof(CreateWithAttributesRequest) == 40);
static_assert(sizeof(AccessRequest) == 16);
static_assert(sizeof(CounterRecord) == 64);

}  // namespace nicasim::abi
