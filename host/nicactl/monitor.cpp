#include "host/nicactl/monitor.h"

#include <fmt/core.h>

#include <cstring>
#include <fstream>
#include <stdexcept>

#include "driver/card/catalog.h"
#include "host/nicactl/monitor_waveform.h"

namespace nicasim::nicactl {
namespace {

using abi::MonitorStatus;
using abi::Opcode;
using libnica::Connection;
using Events = std::vector<hw::EventLine>;

constexpr std::array<hw::Counter, hw::slot::kEvents> kUnnamedEvents{{{"event0"},
                                                                     {"event1"},
                                                                     {"event2"},
                                                                     {"event3"},
                                                                     {"event4"},
                                                                     {"event5"},
                                                                     {"event6"},
                                                                     {"event7"}}};

MonitorStatus status_of(Connection& connection, bool stop = false) {
  return connection.call<MonitorStatus>(Opcode::kMonitorStatus, abi::MonitorStatusRequest{stop});
}

Events events_of(const MonitorStatus& status) {
  Events events = hw::path_lines(hw::Way::kToHost);
  const auto add = [&](const Events& more) {
    events.insert(events.end(), more.begin(), more.end());
  };
  add(hw::path_lines(hw::Way::kToNet));
  for (unsigned slot = 0; slot < status.slots.size(); ++slot) {
    if (const hw::Ikernel* ikernel = card::find_ikernel(status.slots[slot])) {
      add(hw::slot_lines(slot, ikernel->name, ikernel->events));
    } else if (status.slots[slot] != abi::Uuid{}) {
      add(hw::slot_lines(slot, std::to_string(slot), kUnnamedEvents));
    }
  }
  return events;
}

void add_matches(const Events& events, const std::string& text, abi::MonitorLines& lines) {
  bool found = false;
  for (const hw::EventLine& event : events) {
    if (event.name.find(text) == std::string::npos) continue;
    lines[event.source] |= 1U << event.bit;
    found = true;
  }
  if (!found) {
    throw std::invalid_argument(
        fmt::format("no event has '{}' in its name; `nicactl monitor events` lists them", text));
  }
}

std::uint32_t parse_after(const std::string& text) {
  const std::optional<std::uint32_t> after = card::parse_word(text);
  if (after && *after < hw::monitor::kEntries) return *after;
  throw std::invalid_argument(
      fmt::format("--after: '{}' is not a number from 0 to {}", text, hw::monitor::kEntries - 1));
}

abi::MonitorSettings parse_settings(const Events& events, const Arguments& words) {
  constexpr abi::MonitorLines kNone{};
  abi::MonitorSettings settings{};
  std::optional<std::uint32_t> after;
  for (std::size_t i = 0; i < words.size(); i += 2) {
    const std::string& option = words[i];
    if (option != "--only" && option != "--trigger" && option != "--after") {
      throw std::invalid_argument(
          fmt::format("monitor arm has no option '{}'; try --help", option));
    }
    if (i + 1 == words.size()) throw std::invalid_argument(option + " needs a value");
    if (option == "--after") {
      after = parse_after(words[i + 1]);
    } else {
      add_matches(events, words[i + 1], option == "--only" ? settings.select : settings.trigger);
    }
  }
  if (after && settings.trigger == kNone) throw std::invalid_argument("--after needs --trigger");

  settings.after = after.value_or(hw::monitor::kEntries / 2);
  if (settings.select == kNone) add_matches(events, "", settings.select);
  for (std::size_t s = 0; s < kNone.size(); ++s) settings.select[s] |= settings.trigger[s];
  return settings;
}

Recording stop_and_read(Connection& connection) {
  const MonitorStatus status = status_of(connection, true);
  Recording recording{.events = events_of(status)};
  std::erase_if(recording.events,
                [&](const auto& event) { return !holds(status.settings.select, event); });

  auto& entries = recording.entries;
  while (entries.size() < status.entries) {
    const auto page = connection.call<abi::MonitorPage>(
        Opcode::kReadMonitor, abi::ReadMonitorRequest{static_cast<std::uint32_t>(entries.size())});
    if (page.count == 0) throw std::runtime_error("the monitor was armed again while it was read");
    for (std::size_t i = 0; i < page.count; ++i) entries.push_back(page.entries.at(i));
  }
  if (status.triggered != 0) recording.trigger_cycle = entries.at(status.trigger_entry).cycle;
  return recording;
}

std::string yes_or_no(bool yes) {
  return yes ? "yes" : "no";
}

Table show_status(const MonitorStatus& status) {
  return {{"recording", "triggered", "entries"},
          {{yes_or_no(status.recording != 0), yes_or_no(status.triggered != 0), status.entries}}};
}

Table list_events(const MonitorStatus& status) {
  Table table{{"event", "recorded", "triggers"}};
  for (const hw::EventLine& event : events_of(status)) {
    table.rows.push_back({event.name, yes_or_no(holds(status.settings.select, event)),
                          yes_or_no(holds(status.settings.trigger, event))});
  }
  return table;
}

Table list_entries(const Recording& recording) {
  Table table{{"cycle", "ns", "event", "note"}};
  for (const abi::MonitorEntry& entry : recording.entries) {
    const std::uint64_t tenths = entry.cycle * (kCyclePicoseconds / 100);
    for (const hw::EventLine& event : recording.events) {
      if (!holds(entry.lines, event)) continue;
      table.rows.push_back({entry.cycle, fmt::format("{}.{}", tenths / 10, tenths % 10), event.name,
                            entry.cycle == recording.trigger_cycle ? "trigger" : ""});
    }
  }
  return table;
}

void write_file(const std::string& path, const std::string& text) {
  std::ofstream file(path);
  file << text;
  file.close();
  if (!file)
    throw std::runtime_error(fmt::format("cannot write {}: {}", path, std::strerror(errno)));
}

void save(const Recording& recording, const Arguments& files) {
  if (recording.entries.empty()) {
    throw std::runtime_error("the monitor has recorded nothing; `nicactl monitor arm` starts it");
  }
  write_file(files[0], as_vcd(recording));
  if (files.size() > 1) write_file(files[1], as_view(recording));
}

std::optional<Table> act(Connection& connection, const std::string& action, const Arguments& rest) {
  if (action == "arm") {
    connection.call<MonitorStatus>(Opcode::kArmMonitor,
                                   parse_settings(events_of(status_of(connection)), rest));
    return std::nullopt;
  }
  if (action == "save" && (rest.size() == 1 || rest.size() == 2)) {
    save(stop_and_read(connection), rest);
    return std::nullopt;
  }
  if (action == "status" && rest.empty()) return show_status(status_of(connection));
  if (action == "events" && rest.empty()) return list_events(status_of(connection));
  if (action == "read" && rest.empty()) return list_entries(stop_and_read(connection));
  throw std::invalid_argument(
      "usage: nicactl monitor arm [OPTIONS] | status | events | read | save FILE.vcd [VIEW.gtkw]");
}

}  // namespace

std::optional<Table> monitor(Connection& connection, const Arguments& arguments) {
  try {
    return act(connection, arguments.at(0), {arguments.begin() + 1, arguments.end()});
  } catch (const std::system_error& failure) {
    if (failure.code() == std::errc::operation_not_permitted) {
      throw std::runtime_error(
          "the monitor sees every user's traffic, so it is only for root and the manager's user");
    }
    if (failure.code() == std::errc::operation_not_supported) {
      throw std::runtime_error("this manager has no card with an event monitor");
    }
    throw;
  }
}

}  // namespace nicasim::nicactl
