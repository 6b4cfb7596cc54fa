// The bodies of the manager's opcodes for the event monitor. hw/event_lines.h names the bits.
#pragma once

#include <array>
#include <cstdint>

#include "driver/abi/manager_protocol.h"

namespace nicasim::abi {

// A word for each source: n2h, h2n, and the seven slots.
using MonitorLines = std::array<std::uint32_t, 9>;

// The request of kArmMonitor.
struct MonitorSettings {
  MonitorLines select;
  MonitorLines trigger;
  std::uint32_t after;  // entries to record after the trigger
};

// The request of kMonitorStatus.
struct MonitorStatusRequest {
  std::uint32_t stop;  // anything but 0 ends the recording first
};

// The reply of both.
struct MonitorStatus {
  MonitorSettings settings;
  std::uint32_t recording;
  std::uint32_t triggered;
  std::uint32_t entries;
  std::uint32_t trigger_entry;  // if it has triggered
  std::array<Uuid, 7> slots;    // all zeros for an empty one
};

struct ReadMonitorRequest {
  std::uint32_t first;  // 0 is the oldest entry
};

struct MonitorEntry {
  std::uint64_t cycle;
  MonitorLines lines;
  std::uint32_t zero;
};

// The reply of kReadMonitor. It is short, since other clients wait while it is read from the card.
struct MonitorPage {
  std::uint64_t count;
  std::array<MonitorEntry, 32> entries;
};

static_assert(sizeof(MonitorSettings) == 76);
static_assert(sizeof(MonitorStatus) == 204);
static_assert(sizeof(MonitorEntry) == 48);

}  // namespace nicasim::abi
