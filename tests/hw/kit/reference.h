// The FPGA as its manual describes it. There is no time in this model, so no queue ever fills.
#pragma once

#include <array>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "sim/core/counters.h"
#include "tests/hw/kit/ikernel_models.h"

namespace nicasim::hwtest {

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
  Direction in;
  Direction out;
  std::optional<unsigned> slot;
  unsigned traffic_class;

  auto fields() const { return std::tie(in, out, slot, traffic_class); }
  bool operator<(const Route& other) const { return fields() < other.fields(); }
};

struct Prediction {
  Route route;
  Bytes frame;
  unsigned ring = 0;
  RingMessage message;  // with a ring, what `frame` encodes
};

class Reference {
 public:
  explicit Reference(const std::vector<hw::Ikernel>& ikernels);

  // These follow the accesses that the hardware has accepted.
  void write(std::uint32_t address, std::uint32_t value);
  void write(Gateway gateway, std::uint32_t address, std::uint32_t value);
  void read(Gateway gateway, std::uint32_t address);

  // The frame that leaves because of this one, if any does.
  std::optional<Prediction> process(Direction direction, const Bytes& frame);

  // Those that are not 0, named as by fpga::read_hardware_counters().
  const Counters& counters() const { return counters_; }
  std::uint32_t ikernel_register(Instance instance, std::uint32_t address) {
    return slots_.at(instance.slot).ikernel->at(instance.id, address);
  }

 private:
  using Registers = std::map<std::uint32_t, std::uint32_t>;

  struct Path {
    bool enabled = false;
    Registers flow_registers;
    std::map<FlowKey, FlowRule> flows;
  };

  struct Grant {
    bool open = false;
    std::optional<unsigned> owner;
    std::uint16_t limit = 0;
    std::uint16_t sent = 0;

    bool has_credit() const { return open && sent != limit; }
  };

  struct Slot {
    std::string prefix;
    std::unique_ptr<IkernelModel> ikernel;
    std::array<Grant, hw::card::kRings> grants;
  };

  static void write_credit(Slot& slot, std::uint32_t value);
  void write_ring(std::uint32_t address, std::uint32_t value);
  std::optional<FlowRule> look_up(Direction direction, const Datagram& datagram);
  std::optional<Prediction> run_slot(unsigned index, Packet packet);
  RingMessage address_message(const Packet& packet);
  Prediction send(Prediction prediction);

  std::array<Path, 2> paths_;
  std::vector<Slot> slots_;
  Registers ring_registers_;
  std::array<Registers, hw::card::kRings> ring_contexts_;
  Counters counters_;
};

}  // namespace nicasim::hwtest
