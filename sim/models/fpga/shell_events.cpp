#include "sim/models/fpga/shell_events.h"

#include <bit>

namespace nicasim::fpga {
namespace {

using hw::Step;

// Which of its source's packet_ref_t names an event's packet.
std::size_t mention_of(const EventKind& kind) {
  constexpr std::size_t kPerLane = 4;
  const std::size_t lane = kind.way == hw::Way::kToHost ? 0 : kPerLane;
  switch (kind.step) {
    case Step::kEntered:
      return 0;
    case Step::kJudged:
      return 1;
    case Step::kBuilt:
      return 2;
    case Step::kArrived:
      return lane;
    case Step::kConsumed:
      return lane + 1;
    case Step::kEmitted:
      return lane + 2;
    case Step::kForwarded:
      return lane + 3;
    default:
      return 3;
  }
}

}  // namespace

ShellEvents::ShellEvents(std::span<const hw::Ikernel> ikernels) {
  const auto add = [this](const std::vector<hw::EventLine>& lines) {
    for (const hw::EventLine& line : lines) {
      kinds_.push_back({line, line.name.find(".drops.") != std::string::npos, kinds_.size()});
    }
  };
  add(hw::path_lines(hw::Way::kToHost));
  add(hw::path_lines(hw::Way::kToNet));
  unsigned slot = 0;
  for (const hw::Ikernel& each : ikernels) add(hw::slot_lines(slot++, each.name, each.events));
  for (const EventKind& kind : kinds_) by_line_[kind.source][kind.bit] = &kind;
}

void ShellEvents::publish(Cycle cycle, unsigned source,
                          std::span<const std::uint32_t> words) const {
  for (std::uint32_t lines = words[0]; lines != 0; lines &= lines - 1) {
    const EventKind* kind = by_line_[source][std::countr_zero(lines)];
    if (kind == nullptr) continue;  // an ikernel may raise an event that it does not describe

    ShellEvent event{cycle, *kind};
    if (kind->step != Step::kNone) {
      const auto mention = words.subspan(1 + 2 * mention_of(*kind));
      event.packet = mention[0];
      event.bytes = static_cast<std::uint16_t>(mention[1]);
      event.traffic_class = static_cast<std::uint16_t>(mention[1] >> 16);
    }
    for (const ShellObserver& observer : observers_) observer(event);
  }
}

}  // namespace nicasim::fpga
