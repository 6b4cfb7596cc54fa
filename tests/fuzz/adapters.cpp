#include "tests/fuzz/adapters.h"

namespace nicasim::fuzz {
namespace {

using hca::test::Node;

constexpr std::size_t kGuardBytes = 0x1000;
constexpr std::uint32_t kBufferBytes = 600;  // three packets
constexpr std::uint32_t kDatagramBytes = 100;

}  // namespace

Adapters::Adapters(std::uint8_t setup)
    : gid_(setup % 2 == 0 ? hca::test::kIpv4 : hca::test::kIpv6) {
  constexpr std::array kTypes{IBV_QPT_RC, IBV_QPT_UC, IBV_QPT_UD};
  for (Node* node : {&a, &b}) {
    node->call(abi::RegisterMemory{region_start(*node), kRegionBytes, kIova, node->pd,
                                   hca::test::kAllAccess, RLIM_INFINITY, node->region.handle});
  }
  connect(kTypes[setup % kSetups / 2], {.mtu = IBV_MTU_256, .gid = gid_, .timeout = 4});
}

Adapters::~Adapters() {
  for (const Node* node : {&a, &b}) {
    const std::size_t start = region_start(*node) - node->address();
    for (std::size_t at = start - kGuardBytes; at < start; ++at) {
      const auto untouched = static_cast<std::uint8_t>(at);
      check(node->memory[at] == untouched &&
                node->memory[kGuardBytes + kRegionBytes + at] == untouched,
            "an adapter writes only inside a region");
    }
  }
}

std::uint64_t Adapters::region_start(const Node& node) {
  // At the start of a page, as the iova is.
  return node.address(kGuardBytes + kIova - 1) / kIova * kIova;
}

ibv_sge Adapters::buffer_of(const Node& node) const {
  const std::uint32_t size = &node == &a && a.qp.type == IBV_QPT_UD ? kDatagramBytes : kBufferBytes;
  return {kIova + kRegionBytes - size, size, node.region.lkey};
}

std::vector<abi::SendEntry> Adapters::valid_requests() const {
  if (a.qp.type == IBV_QPT_UD) return {datagram_to(b.ip(gid_), b.qp.number, gid_)};
  std::vector<abi::SendEntry> entries;
  for (const std::uint32_t opcode :
       {IBV_WR_SEND, IBV_WR_RDMA_WRITE_WITH_IMM, IBV_WR_RDMA_READ, IBV_WR_ATOMIC_FETCH_AND_ADD}) {
    if (!abi::supports(a.qp.type, opcode)) continue;
    entries.push_back({.opcode = opcode, .address = buffer_of(b).addr, .rkey = b.region.rkey});
  }
  return entries;
}

}  // namespace nicasim::fuzz
