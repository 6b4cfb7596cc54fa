// A card with every kind of flow in use, and random frames for it.
#pragma once

#include "sim/kit/card.h"
#include "sim/kit/traffic.h"

namespace nicasim::kit {

// Uses the slots of the shipped ikernels only.
class MixedLoad {
 public:
  MixedLoad(Card& card, std::uint64_t seed);

  // Sound, flawed or oversize, and for any of the flows or none.
  Bytes frame();
  // The instances that have a flow.
  const std::vector<Instance>& instances() const { return instances_; }

 private:
  Traffic traffic_;
  std::vector<Instance> instances_;
  std::uint16_t ports_ = 0;
};

}  // namespace nicasim::kit
