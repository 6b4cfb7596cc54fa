// The FPGA as its manual describes it. Nothing takes time in this model, so no queue ever fills.
#pragma once

#include <array>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "sim/core/counters.h"
#include "sim/kit/frames.h"
#include "sim/kit/reference_slot.h"

namespace nicasim::kit {

struct FlowKey {
  std::uint32_t source_ip = 0;
  std::uint32_t destination_ip = 0;
  std::uint32_t source_port = 0;
  std::uint32_t destination_port = 0;

  auto fields() const { return std::tie(source_ip, destination_ip, source_port, destination_port); }
  bool operator<(const FlowKey& other) const { return fields() < other.fields(); }
};

struct FlowRule {
  std::uint32_t action = hw::flow::kActionIkernel;
  Instance instance;
};

// Frames with the same route leave in the order they came.
struct Route {
  std::optional<Direction> in;  // none for what an ikernel sends of its own accord
  Direction out;
  std::optional<unsigned> slot;
  unsigned traffic_class;

  auto fields() const { return std::tie(in, out, slot, traffic_class); }
  bool operator<(const Route& other) const { return fields() < other.fields(); }
};

struct Prediction {
  Route route;
  std::uint32_t id = 0;
  Bytes frame;
  unsigned ring = 0;
  RingMessage message;  // with a ring, what `frame` encodes
};

// What comes of one frame.
struct Forecast {
  std::optional<unsigned> slot;  // the one that gets it
  std::vector<Prediction> frames;
};

class Reference {
 public:
  // The slots are named as for fpga::load_plugins(). Throws if an ikernel has no model.
  explicit Reference(const std::vector<std::string>& ikernels);
  Reference(const Reference&) = delete;
  Reference& operator=(const Reference&) = delete;

  // These follow the accesses that the hardware has accepted.
  void write(std::uint32_t address, std::uint32_t value);
  void write(Gateway gateway, std::uint32_t address, std::uint32_t value);
  void read(Gateway gateway, std::uint32_t address, std::uint32_t result);
  // Replaces an instance's memory with that many words of zeros.
  void give_dram(Instance instance, std::uint32_t words) {
    slots_.at(instance.slot)->give_dram(instance.id, words);
  }

  Forecast process(Direction direction, const Bytes& frame, std::uint32_t id);
  // Fires the ikernels' timers up to that cycle. Returns the frames that they have sent since the
  // last call, other than for a frame.
  std::vector<Prediction> advance(model::Cycle cycle);

  // Those that are not 0, named as by fpga::read_hardware_counters().
  const Counters& counters() const { return counters_; }
  // The events that a model leaves open, under the same names.
  std::vector<std::string> unpredicted_counters() const;
  std::optional<std::uint32_t> ikernel_register(Instance instance, std::uint32_t address) {
    return slots_.at(instance.slot)->read(instance.id, address);
  }

 private:
  using Registers = std::map<std::uint32_t, std::uint32_t>;

  struct Entry {
    FlowRule rule;
    unsigned flow;
  };

  struct Path {
    bool enabled = false;
    Registers flow_registers;
    std::map<FlowKey, Entry> flows;
  };

  void write_ring(std::uint32_t address, std::uint32_t value);
  std::optional<Entry> look_up(Direction direction, const Datagram& datagram);
  void emit(unsigned slot, const ReferenceSlot::Emission& emission);
  RingMessage address_message(const model::Packet& packet);
  void send(Prediction prediction);

  std::array<Path, 2> paths_;
  std::vector<std::unique_ptr<ReferenceSlot>> slots_;
  Registers ring_registers_;
  std::array<Registers, hw::card::kRings> ring_contexts_;
  Counters counters_;
  std::vector<Prediction> prompted_;  // by the frame in hand
  std::vector<Prediction> unprompted_;
};

}  // namespace nicasim::kit
