#include "sim/config/traffic_file.h"

#include <fmt/core.h>

namespace nicasim::testbed {
namespace {

using traffic::Pattern;

void check_length(const TomlTable& table) {
  bool background = false;
  table.boolean("background", [&](bool value) { background = value; });
  if (background) {
    for (const char* key : {"size", "duration"}) {
      table.refuse(key, "a background flow lasts as long as the commands");
    }
  } else if (!table.has("duration")) {
    table.require("size", R"("1MiB")");
  }
}

Pattern read_pattern(const TomlTable& table, Pattern::Kind kind, const std::string& default_name) {
  Pattern pattern{.kind = kind, .name = default_name};
  table.read("flow", pattern);
  check_length(table);
  // It has a key, since a transfer needs one.
  pattern.origin = table.origin(table.has("name") ? "name" : table.keys().front());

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

void read_traffic(const TomlTable& file, TestbedConfig& config) {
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
