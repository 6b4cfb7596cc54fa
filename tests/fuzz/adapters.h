#pragma once

#include "tests/fuzz/fuzz.h"
#include "tests/sim/hca/rig.h"

namespace nicasim::fuzz {

// Two connected adapters. Each has one region, whose addresses are the same in every run.
class Adapters : public hca::test::Rig {
 public:
  static constexpr std::uint64_t kIova = 0x10000;
  static constexpr std::uint32_t kRegionBytes = 0x4000;
  static constexpr std::uint8_t kSetups = 6;

  // `setup` chooses RC, UC or UD, and IPv4 or IPv6.
  explicit Adapters(std::uint8_t setup);
  // DMA goes through the kernel, where no sanitizer sees it. So this looks around the regions.
  ~Adapters();

  hca::test::Node& node(std::uint8_t choice) { return choice % 2 == 0 ? a : b; }
  static std::uint64_t region_start(const hca::test::Node& node);

  // A valid request of `a` for each operation that the queue pairs have, and a buffer for it.
  std::vector<abi::SendEntry> valid_requests() const;
  ibv_sge buffer_of(const hca::test::Node& node) const;

 private:
  hca::test::GidIndex gid_;
};

}  // namespace nicasim::fuzz
