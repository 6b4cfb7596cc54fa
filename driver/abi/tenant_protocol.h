// The bodies of the manager's requests about tenants, traffic classes and VMs (opcodes 81 to 89).
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "driver/abi/manager_protocol.h"

namespace nicasim::abi {

// "default", "user:UID" or "vm:NAME". Texts are padded with zeros.
using TenantName = std::array<char, 32>;
using VmName = std::array<char, 28>;

inline constexpr std::string_view kDefaultTenant = "default";
inline constexpr std::string_view kUserPrefix = "user:";
inline constexpr std::string_view kVmPrefix = "vm:";

// What an administrator may set for a tenant. All but the class are quotas.
enum Limit : std::uint32_t { kInstances, kFlows, kRings, kDramBytes, kConnections, kClass };
inline constexpr std::array<std::string_view, 6> kLimitNames{"instances", "flows",       "rings",
                                                             "dram",      "connections", "class"};
using Usage = std::array<std::uint64_t, kClass>;
using Limits = std::array<std::uint64_t, kLimitNames.size()>;

inline constexpr std::uint64_t kNoLimit = ~std::uint64_t{0};
inline constexpr std::uint64_t kAsDefault = kNoLimit - 1;

// One turn of the heaviest class must not overflow the queues of those that wait for it.
inline constexpr std::uint32_t kMaxWeight = 256;

// Its reply is an InstanceHandle.
struct CreateInClassRequest {
  NetdevName netdev;
  Uuid uuid;
  std::uint32_t log_dram_size;
  std::uint32_t traffic_class;
};

struct SetLimitRequest {
  TenantName tenant;
  std::uint32_t limit;  // a Limit
  std::uint32_t padding;
  std::uint64_t value;
};

struct TenantRecord {
  TenantName tenant;
  Usage usage;
  Limits limits;
};

// Also the request of kSetWeight.
struct ClassRecord {
  std::uint32_t traffic_class;
  std::uint32_t weight;
};

struct PlacementRecord {
  std::uint32_t instance;
  std::uint32_t traffic_class;  // kUnknownClass on an original card, and in a VM
  TenantName tenant;
};
inline constexpr std::uint32_t kUnknownClass = 0xffffffff;

// Also the request of kAddVm.
struct VmRecord {
  VmName name;
  std::uint32_t address;
  std::array<std::uint8_t, 6> mac;
  std::uint16_t running;  // whether its manager has introduced itself; ignored in a request
  std::uint32_t timeout_ms;
  std::array<char, 256> socket;
};

static_assert(sizeof(CreateInClassRequest) == 40);
static_assert(sizeof(SetLimitRequest) == 48);
static_assert(sizeof(TenantRecord) == 120);
static_assert(sizeof(VmRecord) == 300);

}  // namespace nicasim::abi
