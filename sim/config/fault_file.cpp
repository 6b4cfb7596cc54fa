#include "sim/config/fault_file.h"

#include "sim/config/file_values.h"
#include "sim/core/frame.h"
#include "sim/wire/roce.h"

namespace nicasim::testbed {
namespace {

constexpr Time kLongestReordering = std::chrono::milliseconds(10);

// The BTH opcodes of a kind of packet, in every service that has it.
struct OpcodeFamily {
  std::string_view name;
  std::vector<std::uint8_t> opcodes;
};

std::vector<std::uint8_t> in_every_service(std::initializer_list<std::uint8_t> operations) {
  using wire::Service;
  std::vector<std::uint8_t> opcodes;
  for (const Service service : {Service::kRc, Service::kUc, Service::kUd, Service::kXrc}) {
    for (const std::uint8_t operation : operations) {
      opcodes.push_back(static_cast<std::uint8_t>(service) << 5 | operation);
    }
  }
  return opcodes;
}

const std::vector<OpcodeFamily>& opcode_families() {
  static const std::vector<OpcodeFamily> families{
      {"send", in_every_service({0x00, 0x01, 0x02, 0x03, 0x04, 0x05, 0x16, 0x17})},
      {"write", in_every_service({0x06, 0x07, 0x08, 0x09, 0x0a, 0x0b})},
      {"read", in_every_service({0x0c})},
      {"read_response", in_every_service({0x0d, 0x0e, 0x0f, 0x10})},
      {"ack", in_every_service({0x11})},
      {"atomic", in_every_service({0x13, 0x14, 0x1d})},
      {"atomic_ack", in_every_service({0x12})},
  };
  return families;
}

void read_match(const TomlTable& table, fabric::FrameMatch& match) {
  using Protocol = fabric::FrameMatch::Protocol;
  const auto up_to = [](std::int64_t most, auto& field) {
    return [most, &field](std::int64_t value) { field = within<std::int64_t>(value, 0, most); };
  };
  table.choice("protocol", {"roce", "udp", "tcp", "icmp", "pfc"},
               [&](std::size_t index) { match.protocol = static_cast<Protocol>(index); });
  table.integer("port", up_to(UINT16_MAX, match.port));
  table.integer("qp", up_to(wire::kMask24, match.qp));
  table.integer("psn", up_to(wire::kMask24, match.psn));
  if (table.has_text("opcode")) {
    std::vector<std::string_view> names;
    for (const auto& family : opcode_families()) names.push_back(family.name);
    table.each_choice("opcode", names, [&](std::size_t index) {
      std::ranges::copy(opcode_families()[index].opcodes, std::back_inserter(match.opcodes));
    });
  } else {
    table.each_integer("opcode", [&](std::int64_t opcode) {
      match.opcodes.push_back(within<std::int64_t>(opcode, 0, UINT8_MAX));
    });
  }

  if (match.protocol == Protocol::kIcmp) table.refuse("port", "ICMP has no ports");
  if (match.protocol == Protocol::kPfc) table.refuse("port", "PFC has no ports");
  if (!match.protocol || match.protocol == Protocol::kRoce || match.protocol == Protocol::kUdp)
    return;
  for (const char* key : {"qp", "psn", "opcode"}) table.refuse(key, "only RoCE packets have one");
}

void read_action(const TomlTable& table, fabric::FaultRule& rule) {
  using Action = fabric::FaultRule::Action;
  table.require("action", R"("drop")");
  table.choice("action", {"drop", "corrupt", "duplicate", "delay", "reorder"},
               [&](std::size_t index) { rule.action = static_cast<Action>(index); });

  if (rule.action == Action::kDelay) {
    table.require("delay", R"("10us")");
  } else if (rule.action == Action::kReorder) {
    rule.delay = kLongestReordering;
  } else {
    table.refuse("delay", "only the actions delay and reorder take one");
  }
  if (rule.action != Action::kReorder) table.refuse("overtaken_by", "the action is not reorder");
  if (rule.action != Action::kCorrupt) table.refuse("offset", "the action is not corrupt");
  read_delay(table, "delay", rule.delay);
  table.integer("overtaken_by", [&](std::int64_t count) { rule.overtaken_by = positive(count); });
  table.integer("offset", [&](std::int64_t offset) {
    rule.offset = within<std::int64_t>(offset, 0, kMaxFrameBytes - 1);
  });
}

}  // namespace

void read_fault(const TomlTable& table, TestbedConfig& config) {
  fabric::FaultRule rule{.name = fmt::format("fault{}", config.faults.size() + 1)};
  table.text("name",
             [&](const std::string& name) { rule.name = checked_name(name, kLongestHostName); });
  if (std::ranges::count(config.faults, rule.name, &fabric::FaultRule::name) != 0) {
    const std::string reason = fmt::format("another fault is called {}", rule.name);
    table.refuse("name", reason);
    throw std::invalid_argument(reason);
  }
  read_action(table, rule);

  const std::vector<std::string> names = config.place_names();
  const std::vector<std::string_view> ends(names.begin(), names.end());
  table.choice("from", ends, [&](std::size_t index) { rule.from = ends[index]; });
  table.choice("to", ends, [&](std::size_t index) { rule.to = ends[index]; });
  if (rule.from == rule.to) table.refuse("to", "a host's frames to itself cross no link");
  for (const char* key : {"opcode", "nth"}) refuse_empty_list(table, key);
  read_match(table, rule.match);

  if (table.has("nth")) table.refuse("every", "give either nth or every");
  table.each_integer("nth", [&](std::int64_t place) { rule.nth.push_back(positive(place)); });
  table.integer("every", [&](std::int64_t count) { rule.every = positive(count); });
  table.integer("limit", [&](std::int64_t count) { rule.limit = positive(count); });
  read_probability(table, "probability", rule.probability);
  config.faults.push_back(std::move(rule));
}

}  // namespace nicasim::testbed
