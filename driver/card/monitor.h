#pragma once

#include <vector>

#include "driver/abi/monitor_protocol.h"
#include "driver/card/slot.h"

namespace nicasim::card {

// The registers of the event monitor. It keeps no state of its own.
class Monitor {
 public:
  Monitor(RegisterBus& bus, const std::vector<Slot>& slots) : bus_(bus), slots_(slots) {}

  // Discards what was recorded. Refuses with EINVAL a trigger that could not be seen or kept.
  abi::MonitorStatus arm(const abi::MonitorSettings& settings);
  abi::MonitorStatus status(const abi::MonitorStatusRequest& request);
  // Refuses with EBUSY while it records.
  abi::MonitorPage read(const abi::ReadMonitorRequest& request);

 private:
  std::uint32_t get(std::uint32_t offset);
  void set(std::uint32_t offset, std::uint32_t value);
  abi::MonitorEntry entry(std::uint32_t index);

  RegisterBus& bus_;
  const std::vector<Slot>& slots_;
};

}  // namespace nicasim::card
