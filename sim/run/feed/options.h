#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "sim/config/fpga.h"
#include "sim/config/instruments.h"
#include "sim/core/module_spec.h"
#include "sim/run/feed/player.h"

namespace nicasim::feed {

struct RegisterSetting {
  std::string name;  // or number
  std::uint32_t value;
};

struct FeedOptions {
  fpga::FpgaConfig fpga;
  std::vector<ModuleSpec> modules;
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
  Timing timing = Timing::kRecorded;
  std::uint64_t passes = 1;
  bool fix_checksums = false;
  bool timeline = false;
  bool pcap = false;
  replay::InstrumentOptions instruments;
};

}  // namespace nicasim::feed
