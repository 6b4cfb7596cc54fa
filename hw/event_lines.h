// The shell's events, as the bits of the words that the event monitor records.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "hw/registers.h"

namespace nicasim::hw {

// What an event says about a packet, in the order of a packet's way through the FPGA.
enum class Step : std::uint8_t {
  kEntered,    // its first beat is at the input port
  kJudged,     // it bypasses, is steered, or is dropped
  kArrived,    // at a slot's input queue
  kConsumed,   // the ikernel has read its last beat
  kEmitted,    // the guard has passed or dropped what the ikernel made of it
  kForwarded,  // it has left the slot's output queue
  kBuilt,      // it is a frame in a class queue
  kSent,       // its first beat is at the output port
  kLeft,       // its last beat has been taken
  kNone,       // the event is not about a packet
};

enum class Way : std::uint8_t { kToHost, kToNet };

struct EventLine {
  std::string name;  // an event that has a counter has its name
  unsigned source;   // a path by its Way, or else 2 + a slot
  unsigned bit;
  Step step;
  Way way;
};

inline constexpr unsigned kFirstSlotSource = 2;

inline std::string name_of(Way way) {
  return way == Way::kToHost ? "n2h" : "h2n";
}

inline std::vector<EventLine> path_lines(Way way) {
  std::vector<EventLine> lines;
  const auto add = [&](std::string_view name, unsigned bit, Step step) {
    lines.push_back(
        {name_of(way) + "." + std::string(name), static_cast<unsigned>(way), bit, step, way});
  };

  add("entered", monitor::kPathLinesEntered.shift, Step::kEntered);
  add("input.held", monitor::kPathLinesInputHeld.shift, Step::kNone);
  add("input.released", monitor::kPathLinesInputReleased.shift, Step::kNone);
  static_assert((path::kSteered - path::kBypassDisabled) / kCounterBytes + 1 ==
                monitor::kPathLinesOutcome.width);
  for (const Counter& counter : path::kCounters) {
    if (counter.offset < path::kBypassDisabled || counter.offset > path::kSteered) continue;
    const unsigned outcome = (counter.offset - path::kBypassDisabled) / kCounterBytes;
    add(counter.name, monitor::kPathLinesOutcome.shift + outcome, Step::kJudged);
  }
  add("built", monitor::kPathLinesBuilt.shift, Step::kBuilt);
  for (unsigned c = 0; c < card::kClasses; ++c) {
    add("sent.class" + std::to_string(c) + ".frames", monitor::kPathLinesSent.shift + c,
        Step::kSent);
  }
  add("left", monitor::kPathLinesLeft.shift, Step::kLeft);
  add("output.stalled", monitor::kPathLinesOutputStalled.shift, Step::kNone);
  add("output.resumed", monitor::kPathLinesOutputResumed.shift, Step::kNone);
  return lines;
}

// `events` are the ikernel's own.
inline std::vector<EventLine> slot_lines(unsigned slot, std::string_view ikernel,
                                         std::span<const Counter> events) {
  const std::string scope = "slots." + std::string(ikernel) + ".";
  const unsigned source = kFirstSlotSource + slot;
  std::vector<EventLine> lines;

  static_assert(lane::kCounters.size() == monitor::kSlotLinesN2h.width);
  for (const Way way : {Way::kToHost, Way::kToNet}) {
    unsigned bit = (way == Way::kToHost ? monitor::kSlotLinesN2h : monitor::kSlotLinesH2n).shift;
    for (const Counter& counter : lane::kCounters) {
      Step step = counter.offset < lane::kConsumed ? Step::kArrived : Step::kEmitted;
      if (counter.offset == lane::kConsumed) step = Step::kConsumed;
      if (counter.offset == lane::kForwarded) step = Step::kForwarded;
      lines.push_back(
          {scope + name_of(way) + "." + std::string(counter.name), source, bit++, step, way});
    }
  }
  lines.push_back({scope + "ring_out_of_credit", source, monitor::kSlotLinesRingOutOfCredit.shift,
                   Step::kNone, Way::kToHost});
  unsigned bit = monitor::kSlotLinesIkernel.shift;
  for (const Counter& event : events) {
    lines.push_back({scope + std::string(event.name), source, bit++, Step::kNone, Way::kToHost});
  }
  return lines;
}

}  // namespace nicasim::hw
