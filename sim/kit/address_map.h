// Where the blocks of docs/registers.md lie on the bus.
#pragma once

#include <array>
#include <cstdint>

#include "hw/model.h"
#include "hw/registers.h"

namespace nicasim::kit {

using model::Direction;
using model::kToHost;
using model::kToNet;
inline constexpr std::array kDirections{kToHost, kToNet};

inline constexpr unsigned kBypassClass = hw::card::kClasses - 1;

constexpr const char* name_of(Direction direction) {
  return direction == kToHost ? "n2h" : "h2n";
}

constexpr std::uint32_t path_base(Direction direction) {
  return direction == kToHost ? hw::card::kN2hBase : hw::card::kH2nBase;
}

constexpr std::uint32_t slot_base(unsigned slot) {
  return (slot + 1) * hw::card::kSlotStride;
}

// An instance of the ikernel in a slot.
struct Instance {
  unsigned slot = 0;
  unsigned id = 0;
};

struct Gateway {
  enum Block { kFlows, kArbiter, kRings, kIkernel };

  Block block;
  Direction direction = kToHost;
  Instance instance;

  static constexpr Gateway flows(Direction way) { return {kFlows, way}; }
  static constexpr Gateway arbiter(Direction way) { return {kArbiter, way}; }
  static constexpr Gateway rings() { return {kRings}; }
  static constexpr Gateway of(Instance instance) { return {kIkernel, kToHost, instance}; }

  constexpr std::uint32_t base() const {
    if (block == kFlows) return path_base(direction) + hw::path::kFlowGateway;
    if (block == kArbiter) return path_base(direction) + hw::path::kArbiterGateway;
    if (block == kRings) return hw::card::kRingGateway;
    return slot_base(instance.slot) + hw::slot::kGateway;
  }
};

}  // namespace nicasim::kit
