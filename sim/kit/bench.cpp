#include "sim/kit/bench.h"

#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>

#include "sim/core/frame.h"
#include "sim/models/fpga/hardware_counters.h"

namespace nicasim::kit {
namespace {

// A queue holds 512 beats, and a class is congested once half of its queue is used.
constexpr std::size_t kClassWindowBeats = 240;
constexpr std::size_t kQueueWindowBeats = 480;

constexpr std::size_t kLineRateBytesPerCycle = 40;  // 100 Gb/s at 312.5 MHz

constexpr Cycle kStepCycles = 16;
constexpr Cycle kQuietCycles = 2000;
constexpr Cycle kHungCycles = 200'000;

std::unique_ptr<fpga::RtlContext> make_context(const BenchConfig& config) {
  auto rtl = std::make_unique<fpga::RtlContext>(config.waves);
  rtl->check_debug_assertions();
  if (config.power_up_seed) rtl->randomise_power_up(*config.power_up_seed);
  return rtl;
}

void compare(Counters actual, Counters expected, std::vector<std::string>& errors) {
  for (const auto& [name, value] : actual) expected.try_emplace(name, 0);
  for (const auto& [name, value] : expected) {
    if (actual[name] == value) continue;
    errors.push_back(fmt::format("{} is {}, expected {}", name, actual[name], value));
  }
}

Counters named_with(std::string_view part, Counters counters) {
  std::erase_if(counters,
                [&](const auto& entry) { return entry.first.find(part) == std::string::npos; });
  return counters;
}

std::uint64_t drops_in(const Counters& counters) {
  std::uint64_t dropped = 0;
  for (const auto& [name, value] : named_with(".drops.", counters)) dropped += value;
  return dropped;
}

}  // namespace

Bench::Bench(const BenchConfig& config)
    : rtl_(make_context(config)),
      sources{{{config.gaps, 4 * config.seed}, {config.gaps, 4 * config.seed + 1}}},
      sinks{{{config.stalls, 4 * config.seed + 2}, {config.stalls, 4 * config.seed + 3}}},
      bridge(*rtl_,
             {.ikernels = config.ikernels,
              .skip_idle = config.skip_idle,
              .dram = config.dram,
              .design = config.design},
             {.host = {sources[kToNet], sinks[kToHost]}, .net = {sources[kToHost], sinks[kToNet]}}),
      reference(config.ikernels),
      card({[this](std::uint32_t address) { return bridge.read(address); },
            [this](std::uint32_t address, std::uint32_t value) { bridge.write(address, value); }},
           reference) {}

Bench::Pending Bench::predict(Direction direction, Bytes frame) {
  // An odd factor gives distinct ids that use every bit.
  const std::uint32_t id = ++offered_ * 0x9e3779b1;
  Forecast forecast = reference.process(direction, frame, id);
  return {std::move(frame), id, std::move(forecast)};
}

std::uint32_t Bench::enqueue(Direction direction, Pending pending, Cycle not_before) {
  if (const auto slot = pending.forecast.slot) {
    Backlog& backlog = backlogs_[*slot][direction];
    backlog.beats += backlog.frames.emplace_back(beats_in(pending.frame.size()));
  }
  scoreboard.expect(std::move(pending.forecast.frames));
  sources[direction].add(std::move(pending.frame), pending.id, not_before);
  return pending.id;
}

std::uint32_t Bench::offer(Direction direction, Bytes frame, Cycle not_before) {
  return enqueue(direction, predict(direction, std::move(frame)), not_before);
}

void Bench::offer_at_line_rate(Direction direction, std::size_t count,
                               const std::function<Bytes(std::size_t)>& make) {
  std::size_t wire_bytes = 0;
  for (std::size_t number = 0; number < count; ++number) {
    Bytes frame = make(number);
    const Cycle due = cycle() + 1 + wire_bytes / kLineRateBytesPerCycle;
    wire_bytes += std::max(frame.size(), kPaddedFrameBytes) + kWireOverheadBytes;
    offer(direction, std::move(frame), due);
  }
}

// An ikernel may be slow and send nothing, so only its slot's counters tell what it has read.
bool Bench::input_has_room(Direction direction, const Pending& pending) {
  const auto slot = pending.forecast.slot;
  if (!slot) return true;
  Backlog& backlog = backlogs_[*slot][direction];
  const auto fits = [&] {
    return backlog.beats + beats_in(pending.frame.size()) <= kQueueWindowBeats;
  };
  if (fits()) return true;

  const std::uint32_t lane =
      slot_base(*slot) + (direction == kToHost ? hw::slot::kN2hCounters : hw::slot::kH2nCounters);
  const std::uint32_t gone =
      bridge.read(lane + hw::lane::kConsumed) + bridge.read(lane + hw::lane::kDropsInputQueueFull);
  for (; backlog.gone != gone && !backlog.frames.empty(); ++backlog.gone) {
    backlog.beats -= backlog.frames.front();
    backlog.frames.pop_front();
  }
  return fits();
}

bool Bench::outputs_have_room(const Pending& pending) const {
  std::size_t own = 0;
  for (const Prediction& prediction : pending.forecast.frames) {
    own += beats_in(prediction.frame.size());
  }
  own = std::min(std::max(own, beats_in(pending.frame.size())), kQueueWindowBeats);

  return std::ranges::all_of(pending.forecast.frames, [&](const Prediction& prediction) {
    const Route& route = prediction.route;
    const std::size_t in_class = scoreboard.beats_in_flight(route.out, route.traffic_class);
    if (route.traffic_class == kBypassClass) return own + in_class <= kQueueWindowBeats;

    std::size_t in_slots = 0;
    for (unsigned c = 0; c < kBypassClass; ++c)
      in_slots += scoreboard.beats_in_flight(route.out, c);
    return in_class <= kClassWindowBeats && own + in_slots <= kQueueWindowBeats;
  });
}

void Bench::play(std::array<std::size_t, 2> counts, const FrameMaker& make,
                 const std::function<void()>& meanwhile) {
  const Cycle start = cycle();
  std::array<std::size_t, 2> sent{};
  std::array<std::optional<Pending>, 2> next;
  while (sent != counts) {
    for (const Direction direction : kDirections) {
      for (auto& pending = next[direction]; sent[direction] < counts[direction];
           ++sent[direction]) {
        if (!pending) pending = predict(direction, make(direction, sent[direction]));
        if (!outputs_have_room(*pending) || !input_has_room(direction, *pending)) break;
        enqueue(direction, std::move(*pending), 0);
        pending.reset();
      }
    }
    if (meanwhile) meanwhile();
    run(kStepCycles);
    if (quiet_cycles(start) > kHungCycles) {
      throw std::runtime_error(
          fmt::format("frames are stuck or lost: {}", fmt::join(differences(), "; ")));
    }
  }
  drain();
}

void Bench::play(std::size_t count, const FrameMaker& make,
                 const std::function<void()>& meanwhile) {
  play({count, count}, make, meanwhile);
}

void Bench::play(Direction direction, std::size_t count,
                 const std::function<Bytes(std::size_t)>& make) {
  std::array<std::size_t, 2> counts{};
  counts[direction] = count;
  play(counts, [&](Direction, std::size_t number) { return make(number); }, {});
}

void Bench::run(Cycle cycles) {
  bridge.run_through(cycle() + cycles);
  scoreboard.expect(reference.advance(cycle()));
  for (const Direction direction : kDirections) {
    for (const Delivery& delivery : sinks[direction].take_deliveries()) {
      scoreboard.observe(direction, delivery);
    }
  }
}

void Bench::block_outputs(Cycle cycles) {
  for (StreamSink& sink : sinks) sink.block_until(cycle() + cycles);
}

Cycle Bench::quiet_cycles(Cycle since) const {
  for (const Direction direction : kDirections) {
    for (const auto* transfers : {&sources[direction].transfers(), &sinks[direction].transfers()}) {
      if (!transfers->empty()) since = std::max(since, transfers->back().cycle);
    }
  }
  return cycle() - std::min(cycle(), since);
}

void Bench::drain() {
  const Cycle start = cycle();
  const auto quiet_cycles_needed = [&] {
    return bridge.next_work() == fpga::kNever ? kQuietCycles : kHungCycles;
  };
  while (quiet_cycles(start) < quiet_cycles_needed()) run(kQuietCycles / 4);
}

Counters Bench::counters() {
  Counters counters = fpga::read_hardware_counters(bridge);
  std::erase_if(counters, [](const auto& entry) { return entry.second == 0; });
  return counters;
}

std::vector<std::string> Bench::settle() {
  drain();
  std::vector<std::string> errors = scoreboard.errors();
  if (bridge.next_work() != fpga::kNever) errors.emplace_back("the FPGA does not become idle");
  return errors;
}

std::vector<std::string> Bench::differences() {
  std::vector<std::string> errors = settle();
  if (const auto missing = scoreboard.missing(); !missing.empty()) {
    errors.push_back(
        fmt::format("{} frames are missing, {:#x} is one", missing.size(), missing[0]));
  }

  Counters actual = counters();
  Counters expected = reference.counters();
  for (const std::string& name : reference.unpredicted_counters()) {
    actual.erase(name);
    expected.erase(name);
  }
  compare(actual, expected, errors);
  return errors;
}

std::vector<std::string> Bench::unaccounted() {
  std::vector<std::string> errors = settle();
  const Counters actual = counters();
  compare(named_with(".received.", actual), named_with(".received.", reference.counters()), errors);
  compare(named_with(".sent.", actual), scoreboard.sent(), errors);

  // One for each frame offered, unless an ikernel multiplies or absorbs them.
  const std::uint64_t due = scoreboard.predicted() + drops_in(reference.counters());
  if (due != scoreboard.delivered() + drops_in(actual)) {
    errors.push_back(fmt::format("of {} frames, {} left and {} are counted as dropped", due,
                                 scoreboard.delivered(), drops_in(actual)));
  }
  return errors;
}

std::vector<std::string> Bench::register_differences(Instance instance) {
  const auto shown = [](std::optional<std::uint32_t> value) {
    return value ? std::to_string(*value) : "refused";
  };
  std::vector<std::string> errors;
  for (const hw::Register& reg : bridge.ikernels().at(instance.slot).registers) {
    const Reply reply = card.exchange(Gateway::of(instance), reg.address);
    const auto actual = reply.status == hw::gateway::kOk ? std::optional(reply.data) : std::nullopt;
    const auto expected = reference.ikernel_register(instance, reg.address);
    if (actual == expected) continue;
    errors.push_back(fmt::format("{} of instance {} is {}, expected {}", reg.name, instance.id,
                                 shown(actual), shown(expected)));
  }
  return errors;
}

}  // namespace nicasim::kit
