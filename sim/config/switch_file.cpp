#include "sim/config/switch_file.h"

#include <fmt/core.h>

#include <cmath>

#include "sim/config/file_values.h"
#include "sim/core/frame.h"

namespace nicasim::testbed {
namespace {

constexpr std::uint64_t kLeastBufferBytes = 2 * kMaxFrameBytes;

std::uint64_t whole_gbps(const std::string& text) {
  const double rate = within(parse_gbps(text), 1.0, 1600.0);
  if (rate == std::floor(rate)) return std::llround(rate);
  throw std::invalid_argument(fmt::format("{} is not a whole number of Gb/s", text));
}

void read_lossless(const TomlTable& table, fabric::SwitchConfig& settings) {
  table.boolean("pfc", [&](bool on) { on ? settings.lossless.set() : settings.lossless.reset(); });
  if (!table.has("pfc_priorities")) return;
  if (table.has("pfc") && settings.lossless.none()) table.refuse("pfc_priorities", "pfc is false");
  settings.lossless.reset();
  table.each_integer("pfc_priorities", [&](std::int64_t priority) {
    settings.lossless.set(within<std::int64_t>(priority, 0, wire::kPriorities - 1));
  });
}

void read_marking(const TomlTable& table, fabric::SwitchConfig& settings) {
  table.boolean("ecn", [&](bool on) { settings.ecn = on; });
  read_size(table, "ecn_min", [&](std::uint64_t bytes) { settings.ecn_min_bytes = bytes; });
  read_size(table, "ecn_max", [&](std::uint64_t bytes) { settings.ecn_max_bytes = bytes; });
  read_probability(table, "ecn_probability", settings.ecn_probability);
  if (settings.ecn_min_bytes <= settings.ecn_max_bytes) return;
  for (const char* key : {"ecn_max", "ecn_min"}) {
    table.refuse(key, fmt::format("ecn_min is {} bytes, which is more than ecn_max, {}",
                                  settings.ecn_min_bytes, settings.ecn_max_bytes));
  }
}

void read_switching(const TomlTable& table, fabric::SwitchConfig& settings) {
  read_size(table, "buffer", [&](std::uint64_t bytes) {
    settings.buffer_bytes = bytes;
    if (bytes >= kLeastBufferBytes) return;
    throw std::invalid_argument(
        fmt::format("{} bytes are less than two frames, {}", bytes, kLeastBufferBytes));
  });
  read_delay(table, "latency", settings.latency);
  read_within(table, "pfc_share", parse_fraction, 1e-4, 64, settings.pfc_share);
  read_lossless(table, settings);
  read_marking(table, settings);
}

}  // namespace

std::vector<std::string_view> switching_keys() {
  return {"buffer", "latency", "pfc",     "pfc_priorities", "pfc_share",
          "ecn",    "ecn_min", "ecn_max", "ecn_probability"};
}

std::vector<std::string_view> switch_keys() {
  std::vector<std::string_view> keys = switching_keys();
  keys.insert(keys.begin(), {"name", "links", "link_gbps", "link_delay"});
  return keys;
}

void read_switches(const TomlTable& file, TestbedConfig& config) {
  config.wants_switch = file.has("switching");
  file.table("switching", [&](const TomlTable& table) { read_switching(table, config.switching); });
  file.each_table("switch", [&](const TomlTable& table) {
    NamedSwitch& added = config.add_switch();
    table.text("name",
               [&](const std::string& name) { added.name = checked_name(name, kLongestHostName); });
    table.quantity("link_gbps", [&](const auto& rate) { added.link_gbps = whole_gbps(rate); });
    table.quantity("link_delay", [&](const auto& time) { added.link_delay = checked_delay(time); });
    for (const char* key : {"link_gbps", "link_delay"}) {
      if (table.has("links") && !table.is_empty_list("links")) continue;
      table.refuse(key, "it is for this switch's links, and it has none");
    }
    read_switching(table, added.settings);
  });

  // A link may name a switch further down the file.
  auto named = config.switches.begin();
  file.each_table("switch", [&](const TomlTable& table) {
    table.each_text("links", [&](const std::string& other) {
      named->links.push_back(config.checked_switch(other));
    });
    ++named;
  });
}

}  // namespace nicasim::testbed
