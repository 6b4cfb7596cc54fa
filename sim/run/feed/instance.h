#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "driver/card/card.h"
#include "sim/run/feed/options.h"

namespace nicasim::feed {

// The one ikernel instance of a feed run, set up by the same code that nica-manager runs.
class Instance {
 public:
  // A ring is sure to have credit for this many messages after renew_credit().
  static constexpr std::uint64_t kCreditWindow = 0xffff;

  // Throws std::invalid_argument for what the ikernel does not have.
  Instance(card::RegisterBus& bus, const hw::Ikernel& ikernel, const FeedOptions& options);

  // Stands in for a host that takes ring messages as they come.
  void renew_credit();

  // Prints REG=VALUE for each --get. False if the ikernel refused one.
  bool print_registers();

 private:
  std::uint32_t address_of(const std::string& name) const;
  std::uint32_t log_dram_size() const;
  void open_ring();
  std::uint64_t ring_messages();

  const FeedOptions& options_;
  const hw::Ikernel& ikernel_;
  card::RegisterBus& bus_;
  card::Card card_;
  card::InstanceId instance_;
  std::optional<card::RingId> ring_;
  std::vector<std::pair<std::string, std::uint32_t>> gets_;
};

}  // namespace nicasim::feed
