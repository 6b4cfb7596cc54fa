// What happens inside an FPGA, for whoever wants to know as it happens.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "hw/event_lines.h"
#include "sim/rtl/model.h"

namespace nicasim::fpga {

struct EventKind : hw::EventLine {
  bool drop;
  std::size_t index;  // in ShellEvents::kinds()
};

struct ShellEvent {
  Cycle cycle;  // of the edge at which its counter grew
  const EventKind& kind;

  // All 0 for Step::kNone.
  std::uint32_t packet;
  std::uint16_t bytes;  // of the frame, or in a slot of the payload; 0 when it enters
  std::uint16_t traffic_class;
};

using ShellObserver = std::function<void(const ShellEvent&)>;

// Turns path_events_t and slot_events_t of shell_pkg.sv into calls.
class ShellEvents {
 public:
  explicit ShellEvents(std::span<const hw::Ikernel> ikernels);

  const std::vector<EventKind>& kinds() const { return kinds_; }
  void observe(ShellObserver observer) { observers_.push_back(std::move(observer)); }

  // `words` are the source's structure, lowest first.
  void publish(Cycle cycle, unsigned source, std::span<const std::uint32_t> words) const;

 private:
  std::vector<EventKind> kinds_;
  std::array<std::array<const EventKind*, 32>, hw::monitor::kSources> by_line_{};
  std::vector<ShellObserver> observers_;
};

}  // namespace nicasim::fpga
