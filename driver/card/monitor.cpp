#include "driver/card/monitor.h"

#include <fmt/core.h>

#include <cerrno>

#include "driver/card/errors.h"
#include "hw/registers.h"

namespace nicasim::card {

namespace monitor = hw::monitor;

static_assert(std::tuple_size_v<abi::MonitorLines> == monitor::kSources);

abi::MonitorStatus Monitor::arm(const abi::MonitorSettings& settings) {
  if (settings.after >= monitor::kEntries) {
    throw Refusal(EINVAL, fmt::format("the monitor has no room for {} entries after its trigger",
                                      settings.after));
  }
  for (std::uint32_t source = 0; source < monitor::kSources; ++source) {
    if ((settings.trigger[source] & ~settings.select[source]) != 0) {
      throw Refusal(EINVAL, "only an event that is recorded can trigger the monitor");
    }
  }

  set(monitor::kArm, 0);
  for (std::uint32_t source = 0; source < monitor::kSources; ++source) {
    set(monitor::kSelect + 4 * source, settings.select[source]);
    set(monitor::kTrigger + 4 * source, settings.trigger[source]);
  }
  set(monitor::kAfter, settings.after);
  set(monitor::kArm, 1);
  return status({});
}

abi::MonitorStatus Monitor::status(const abi::MonitorStatusRequest& request) {
  if (request.stop != 0) set(monitor::kArm, 0);
  const std::uint32_t word = get(monitor::kStatus);
  abi::MonitorStatus status{.settings = {.after = get(monitor::kAfter)},
                            .recording = monitor::kStatusRecording.decode(word),
                            .triggered = monitor::kStatusTriggered.decode(word),
                            .entries = monitor::kStatusEntries.decode(word)};
  if (status.triggered != 0) {
    status.trigger_entry = status.entries - 1 - monitor::kStatusSinceTrigger.decode(word);
  }
  for (std::uint32_t source = 0; source < monitor::kSources; ++source) {
    status.settings.select[source] = get(monitor::kSelect + 4 * source);
    status.settings.trigger[source] = get(monitor::kTrigger + 4 * source);
  }
  for (const Slot& slot : slots_) status.slots.at(slot.index()) = slot.uuid();
  return status;
}

abi::MonitorPage Monitor::read(const abi::ReadMonitorRequest& request) {
  const std::uint32_t word = get(monitor::kStatus);
  if (monitor::kStatusRecording.decode(word) != 0) {
    throw Refusal(EBUSY, "the monitor cannot be read while it records");
  }
  abi::MonitorPage page{};
  for (std::uint32_t index = request.first;
       index < monitor::kStatusEntries.decode(word) && page.count < page.entries.size(); ++index) {
    page.entries[page.count++] = entry(index);
  }
  return page;
}

abi::MonitorEntry Monitor::entry(std::uint32_t index) {
  set(monitor::kLoad, index);
  const std::uint32_t high = get(monitor::kStampHigh);
  abi::MonitorEntry entry{.cycle = std::uint64_t{monitor::kStampHighCycle.decode(high)} << 32 |
                                   get(monitor::kStampLow)};
  for (std::uint32_t source = 0; source < monitor::kSources; ++source) {
    if ((monitor::kStampHighSources.decode(high) >> source & 1) == 0) continue;
    entry.lines[source] = get(monitor::kLines + 4 * source);
  }
  return entry;
}

std::uint32_t Monitor::get(std::uint32_t offset) {
  return bus_.read(hw::card::kMonitorBase + offset);
}

void Monitor::set(std::uint32_t offset, std::uint32_t value) {
  bus_.write(hw::card::kMonitorBase + offset, value);
}

}  // namespace nicasim::card
