// What the verbs driver asks of the adapter. Each open device is one SOCK_SEQPACKET connection. A
// message is a Request and, but for a doorbell, gets one Response. Objects are named by handles,
// which mean something only on their own connection, and go when it closes.
#pragma once

#include <infiniband/verbs.h>

#include <array>
#include <cstdint>
#include <type_traits>

#include "driver/abi/verbs_queues.h"

namespace nicasim::abi {

inline constexpr std::uint32_t kVerbsAbiVersion = 1;

namespace limits {
inline constexpr std::uint32_t kQueuePairs = 16384;
inline constexpr std::uint32_t kKeys = 1U << 20;  // regions and windows together
inline constexpr std::uint32_t kObjects = 65536;  // of each other kind
inline constexpr std::uint32_t kCompletionVectors = 4;
inline constexpr std::uint32_t kQueueDepth = 32768;
inline constexpr std::uint32_t kCompletions = (1U << 22) - 1;
inline constexpr std::uint32_t kSges = 32;
inline constexpr std::uint32_t kInlineBytes = 1024;
inline constexpr std::uint32_t kMessageBytes = 1U << 30;
inline constexpr std::uint32_t kReadDepth = 16;
inline constexpr std::uint32_t kGids = 16;
inline constexpr std::uint32_t kMulticastGroups = 1024;
inline constexpr std::uint32_t kQpsPerGroup = 256;
}  // namespace limits

inline constexpr std::uint8_t kPortNumber = 1;

using Handle = std::uint32_t;  // 0 is none

struct Done {};

struct Created {
  Handle handle;
  std::uint32_t number;  // the key, QP number or SRQ number
};

// Comes with the descriptor of the queue's memory.
struct CreatedQueue {
  Handle handle;
  std::uint32_t number;
  RingLayout ring;
};

// Read from a completion channel (where `type` is unused) or the asynchronous event descriptor.
struct Event {
  Handle handle;
  std::uint32_t type;
};

// Comes first, with the descriptor of /proc/self/mem. The reply comes with those of the
// asynchronous events and the WakePage.
struct Open {
  static constexpr const char* kName = "ibv_open_device";
  struct Reply {
    std::uint64_t guid;  // in network order
    std::uint16_t active_mtu;
    std::uint16_t lid;
    std::uint32_t gid_count;
    std::array<ibv_gid_entry, limits::kGids> gids;
  };
  std::uint32_t version = kVerbsAbiVersion;
};

struct Doorbell {
  Handle qp;
};

// Fails with EBUSY while another object needs this one.
struct Destroy {
  static constexpr const char* kName = "destroying an object";
  using Reply = Done;
  Handle object;
};

struct QueryStatus {
  static constexpr const char* kName = "ibv_query_port";
  struct Reply {
    std::uint64_t nanoseconds;
    std::uint32_t pkey_violations;
    std::uint32_t qkey_violations;
  };
  std::uint32_t port = kPortNumber;
};

struct AllocatePd {
  static constexpr const char* kName = "ibv_alloc_pd";
  using Reply = Created;
  std::uint32_t reserved = 0;
};

struct RegisterMemory {
  static constexpr const char* kName = "ibv_reg_mr";
  using Reply = Created;
  std::uint64_t address;
  std::uint64_t length;
  std::uint64_t iova;
  Handle pd;
  std::uint32_t access;
  Handle replaces;       // a region to change in place, keeping its key
  std::uint32_t mapped;  // PROT_READ and PROT_WRITE, as far as the whole range has them
};

// Only checks the range: the adapter reaches pages as it needs them.
struct Prefetch {
  static constexpr const char* kName = "ibv_advise_mr";
  using Reply = Done;
  ibv_sge range;
  Handle pd;
  std::uint32_t for_writing;
};

struct AllocateWindow {
  static constexpr const char* kName = "ibv_alloc_mw";
  using Reply = Created;
  Handle pd;
  std::uint32_t type;
};

struct CreateAddress {
  static constexpr const char* kName = "ibv_create_ah";
  struct Reply {
    AddressVector vector;
    Handle handle;
  };
  ibv_ah_attr attributes;
  std::uint64_t pd;
};

// The reply comes with the descriptor to read events from.
struct CreateChannel {
  static constexpr const char* kName = "ibv_create_comp_channel";
  using Reply = Created;
  std::uint32_t reserved = 0;
};

struct CreateCq {
  static constexpr const char* kName = "ibv_create_cq";
  using Reply = CreatedQueue;
  std::uint32_t entries;
  Handle channel;
  std::uint32_t vector;
};

struct ResizeCq {
  static constexpr const char* kName = "ibv_resize_cq";
  using Reply = CreatedQueue;
  Handle cq;
  std::uint32_t entries;
};

// May come with the descriptor of a file, through which processes share the domain.
struct OpenXrcDomain {
  static constexpr const char* kName = "ibv_open_xrcd";
  using Reply = Created;
  std::int32_t open_flags;
};

struct CreateSrq {
  static constexpr const char* kName = "ibv_create_srq";
  using Reply = CreatedQueue;
  Handle pd;
  std::uint32_t depth;
  std::uint32_t sges;
  Handle xrc_domain;
  Handle xrc_cq;
};

// Sets what `mask` names, which may be nothing, and replies with the limit.
struct ModifySrq {
  static constexpr const char* kName = "ibv_modify_srq";
  using Reply = std::uint32_t;
  Handle srq;
  std::uint32_t mask;
  std::uint32_t limit;
};

struct CreateQp {
  static constexpr const char* kName = "ibv_create_qp";
  // Comes with the descriptor of the memory that holds both rings.
  struct Reply {
    Handle handle;
    std::uint32_t number;
    ibv_qp_cap capacity;
    RingLayout send;
    RingLayout receive;
  };
  std::uint32_t type;
  Handle pd;
  Handle send_cq;
  Handle receive_cq;
  Handle srq;
  Handle xrc_domain;
  ibv_qp_cap capacity;
  std::uint32_t signal_all;
};

struct OpenXrcQp {
  static constexpr const char* kName = "ibv_open_qp";
  using Reply = Created;
  Handle xrc_domain;
  std::uint32_t number;
};

struct ModifyQp {
  static constexpr const char* kName = "ibv_modify_qp";
  using Reply = Done;
  Handle qp;
  std::uint32_t mask;
  ibv_qp_attr attributes;
};

struct QueryQp {
  static constexpr const char* kName = "ibv_query_qp";
  using Reply = ibv_qp_attr;
  Handle qp;
};

struct SetMembership {
  static constexpr const char* kName = "a multicast change";
  using Reply = Done;
  ibv_gid group;
  Handle qp;
  std::uint32_t member;
};

template <typename... Commands>
struct CommandList {
  // A command's code is its place in the list.
  template <typename Command>
  static constexpr std::uint64_t code() {
    std::uint64_t place = 0;
    (void)((++place, std::is_same_v<Command, Commands>) || ...);
    return place;
  }
};

using VerbsCommands =
    CommandList<Open, Doorbell, Destroy, QueryStatus, AllocatePd, RegisterMemory, Prefetch,
                AllocateWindow, CreateAddress, CreateChannel, CreateCq, ResizeCq, OpenXrcDomain,
                CreateSrq, ModifySrq, CreateQp, OpenXrcQp, ModifyQp, QueryQp, SetMembership>;

template <typename Command>
struct [[gnu::packed]] Request {
  std::uint64_t code = VerbsCommands::code<Command>();
  std::array<std::byte, sizeof(Command)> command;
};

template <typename Command>
struct Response {
  std::int64_t error;  // 0, or an errno
  typename Command::Reply reply;
};

// Copy only the fields that mean something: callers leave the rest uninitialised.
void copy_qp_attributes(const ibv_qp_attr& from, std::uint32_t mask, ibv_qp_attr& to);
void copy_address(const ibv_ah_attr& from, ibv_ah_attr& to);

// Whether queue pairs of this type can do the operation.
bool supports(ibv_qp_type type, std::uint32_t opcode);

}  // namespace nicasim::abi
