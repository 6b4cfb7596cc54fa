#include "sim/config/traffic_file.h"

#include "driver/abi/verbs_commands.h"
#include "sim/config/file_values.h"
#include "sim/wire/priority.h"

namespace nicasim::testbed {
namespace {

using traffic::Pattern;

constexpr std::uint64_t kLargestFlow = std::uint64_t{1} << 50;
constexpr Time kLatestFlowTime = std::chrono::hours(24);
constexpr double kPortMbps = hca::kPortGbps * 1000;

void read_byte_count(const TomlTable& table, std::string_view key, std::uint64_t most,
                     auto& bytes) {
  read_size(table, key, [&](std::uint64_t size) {
    if (size < 1 || size > most) {
      throw std::invalid_argument(fmt::format("{} is not between 1 and {} bytes", size, most));
    }
    bytes = size;
  });
}

void read_time(const TomlTable& table, std::string_view key, Time least, Time most, auto& time) {
  table.quantity(key, [&](const std::string& text) {
    const Time value = parse_time(text);
    if (value < least || value > most) {
      throw std::invalid_argument(
          fmt::format("{} is not between {} and {}", text, format_time(least), format_time(most)));
    }
    time = value;
  });
}

void read_priority(const TomlTable& table, std::string_view key, std::uint8_t& priority) {
  table.integer(key, [&](std::int64_t value) {
    priority = within<std::int64_t>(value, 0, wire::kPriorities - 1);
  });
}

void read_dcqcn(const TomlTable& table, hca::DcqcnConfig& dcqcn) {
  using namespace std::chrono_literals;
  const auto read_rate = [&](std::string_view key, double& mbps) {
    read_within(table, key, parse_mbps, 1, kPortMbps, mbps);
  };
  table.boolean("enabled", [&](bool enabled) { dcqcn.enabled = enabled; });
  read_time(table, "cnp_interval", 0s, 1s, dcqcn.cnp_interval);
  read_priority(table, "cnp_priority", dcqcn.cnp_priority);
  read_within(table, "initial_alpha", parse_fraction, 0, 1, dcqcn.initial_alpha);
  read_within(table, "alpha_gain", parse_fraction, 0, 1, dcqcn.alpha_gain);
  read_time(table, "alpha_period", 1us, 1s, dcqcn.alpha_period);
  read_time(table, "decrease_period", 0s, 1s, dcqcn.decrease_period);
  read_rate("min_mbps", dcqcn.min_mbps);
  table.boolean("clamp_target", [&](bool clamp) { dcqcn.clamp_target = clamp; });
  read_time(table, "increase_period", 1us, 1s, dcqcn.increase_period);
  read_byte_count(table, "increase_bytes", kLargestFlow, dcqcn.increase_bytes);
  table.integer("fast_recovery_steps", [&](std::int64_t steps) {
    dcqcn.fast_recovery_steps = within<std::int64_t>(steps, 0, 1000);
  });
  read_rate("additive_mbps", dcqcn.additive_mbps);
  read_rate("hyper_mbps", dcqcn.hyper_mbps);
}

traffic::Transfer read_transfer(const TomlTable& table) {
  using namespace std::chrono_literals;
  traffic::Transfer transfer;
  table.choice("operation", {"write", "read", "send"}, [&](std::size_t index) {
    transfer.operation = static_cast<traffic::Operation>(index);
  });
  read_time(table, "start", 0s, kLatestFlowTime, transfer.start);
  read_byte_count(table, "size", kLargestFlow, transfer.bytes);
  read_time(table, "duration", 1ns, kLatestFlowTime, transfer.duration);
  bool background = false;
  table.boolean("background", [&](bool value) { background = value; });
  if (background) {
    for (const char* key : {"size", "duration"}) {
      table.refuse(key, "a background flow lasts as long as the commands");
    }
  } else if (!transfer.duration) {
    table.require("size", R"("1MiB")");
  }

  read_byte_count(table, "message_size", abi::limits::kMessageBytes, transfer.message_bytes);
  table.integer("depth", [&](std::int64_t depth) {
    transfer.depth = within<std::int64_t>(depth, 1, traffic::kMostDepth);
  });
  read_within(table, "gbps", parse_gbps, 0.001, kPortMbps / 1000, transfer.gbps);
  read_priority(table, "priority", transfer.priority);
  read_time(table, "ack_timeout", 8us, 1min, transfer.ack_timeout);
  return transfer;
}

Pattern read_pattern(const TomlTable& table, Pattern::Kind kind, const std::string& default_name) {
  Pattern pattern{.kind = kind, .name = default_name, .transfer = read_transfer(table)};
  // It has a key, since a transfer needs one.
  pattern.origin = table.origin(table.has("name") ? "name" : table.keys().front());
  table.text("name",
             [&](const std::string& name) { pattern.name = checked_name(name, kLongestHostName); });

  const char* const senders = kind == Pattern::Kind::kPermutation ? "among" : "from";
  const auto add_sender = [&](const std::string& name) {
    pattern.senders.push_back({name, table.origin(senders)});
  };
  if (kind == Pattern::Kind::kFlow) {
    table.require(senders, R"("h1")");
    table.text(senders, add_sender);
  } else {
    table.each_text(senders, add_sender);
    if (pattern.senders.empty()) table.refuse(senders, "name some hosts, or leave it out for all");
  }
  if (kind != Pattern::Kind::kPermutation) table.require("to", R"("h0")");
  table.text("to", [&](const std::string& name) { pattern.receiver = {name, table.origin("to")}; });
  return pattern;
}

}  // namespace

TomlTable::Schema with_traffic_keys(TomlTable::Schema schema) {
  const auto add = [&](const char* section, const std::vector<std::string_view>& keys) {
    schema[""].emplace_back(section);
    schema[section] = keys;
  };
  const auto add_pattern = [&](const char* section, std::vector<std::string_view> keys) {
    keys.insert(keys.end(), {"name", "operation", "start", "size", "duration", "background",
                             "message_size", "depth", "gbps", "priority", "ack_timeout"});
    add(section, keys);
  };
  add("dcqcn", {"enabled", "cnp_interval", "cnp_priority", "initial_alpha", "alpha_gain",
                "alpha_period", "decrease_period", "min_mbps", "clamp_target", "increase_period",
                "increase_bytes", "fast_recovery_steps", "additive_mbps", "hyper_mbps"});
  add_pattern("flow", {"from", "to"});
  add_pattern("incast", {"from", "to"});
  add_pattern("permutation", {"among"});
  return schema;
}

void read_traffic(const TomlTable& file, TestbedConfig& config) {
  file.table("dcqcn", [&](const TomlTable& table) { read_dcqcn(table, config.dcqcn); });
  const auto read_patterns = [&](const char* section, Pattern::Kind kind) {
    std::size_t count = 0;
    file.each_table(section, [&](const TomlTable& table) {
      config.traffic.push_back(read_pattern(table, kind, fmt::format("{}{}", section, ++count)));
    });
  };
  read_patterns("flow", Pattern::Kind::kFlow);
  read_patterns("incast", Pattern::Kind::kIncast);
  read_patterns("permutation", Pattern::Kind::kPermutation);
}

}  // namespace nicasim::testbed
