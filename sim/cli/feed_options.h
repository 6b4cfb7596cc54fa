#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "sim/cli/subcommand.h"
#include "sim/config/instruments.h"
#include "sim/models/fpga/fpga_device.h"
#include "sim/run/feed/player.h"

namespace nicasim::cli {

struct RegisterSetting {
  std::string name;  // or number
  std::uint32_t value;
};

struct FeedOptions {
  fpga::FpgaConfig fpga;
  std::optional<std::filesystem::path> host_in;
  std::optional<std::filesystem::path> net_in;
  std::filesystem::path out;

  std::optional<std::uint16_t> port;  // all UDP if absent
  std::vector<RegisterSetting> sets;
  std::vector<std::string> gets;
  bool ring = false;
  std::optional<std::uint64_t> credits;        // ample if absent
  std::optional<std::uint32_t> log_dram_size;  // what the ikernel asks for if absent

  bool host_first = false;
  feed::Tempo tempo = feed::Tempo::kRecorded;
  std::uint64_t passes = 1;
  bool fix_checksums = false;
  bool timeline = false;
  bool pcap = false;
  replay::InstrumentOptions instruments;
};

// Empty after --help, which it answers. Throws what main() takes for a usage error.
std::optional<FeedOptions> parse_feed_options(const Arguments& arguments);

}  // namespace nicasim::cli
