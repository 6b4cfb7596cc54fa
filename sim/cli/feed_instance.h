#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "driver/card/card.h"
#include "sim/cli/feed_options.h"
#include "sim/run/feed/rig.h"

namespace nicasim::cli {

// The one ikernel instance of a feed run, set up by the same code that nica-manager runs.
class FeedInstance {
 public:
  // A ring is sure to have credit for this many messages after renew_credit().
  static constexpr std::uint64_t kCreditWindow = 0xffff;

  // Throws std::invalid_argument for what the ikernel does not have.
  FeedInstance(feed::Rig& rig, const FeedOptions& options);

  // Stands in for a host that takes ring messages as they come.
  void renew_credit();

  // Prints REG=VALUE for each --get. False if the ikernel refused one.
  bool print_registers();

 private:
  class Bus final : public manager::RegisterBus {
   public:
    explicit Bus(feed::Rig& rig) : rig_(rig) {}
    std::uint32_t read(std::uint32_t address) override { return rig_.read_register(address); }
    void write(std::uint32_t address, std::uint32_t value) override {
      rig_.write_register(address, value);
    }

   private:
    feed::Rig& rig_;
  };

  std::uint32_t address_of(const std::string& name) const;
  std::uint32_t log_dram_size() const;
  void open_ring();
  std::uint64_t ring_messages();

  const FeedOptions& options_;
  const hw::Ikernel& ikernel_;
  Bus bus_;
  manager::Card card_;
  manager::InstanceId instance_;
  std::optional<manager::RingId> ring_;
  std::vector<std::pair<std::string, std::uint32_t>> gets_;
};

}  // namespace nicasim::cli
