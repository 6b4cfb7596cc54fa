// A card with every kind of flow in use, and random frames for it.
#pragma once

#include "tests/hw/kit/card.h"
#include "tests/hw/kit/traffic.h"

namespace nicasim::hwtest {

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

}  // namespace nicasim::hwtest
