// What a testbed file may ask a link to do to its frames.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "sim/core/time.h"
#include "sim/wire/address.h"

namespace nicasim::fabric {

// A frame matches if it meets every condition that is set.
struct FrameMatch {
  enum class Protocol { kRoce, kUdp, kTcp, kIcmp, kPfc };

  std::optional<Protocol> protocol;   // RoCE is UDP too
  std::optional<std::uint16_t> port;  // of UDP or TCP, at either end
  std::optional<std::uint32_t> qp;    // the destination
  std::optional<std::uint32_t> psn;
  std::vector<std::uint8_t> opcodes;  // any of these
  std::optional<wire::MacAddress> source;
};

struct FaultRule {
  enum class Action { kDrop, kCorrupt, kDuplicate, kDelay, kReorder };

  std::string name;
  Action action = Action::kDrop;

  // Names in the testbed, which choose the links that it is for. Empty means any.
  std::string from;
  std::string to;
  FrameMatch match;

  // Which of the matching frames it strikes. Each link numbers its own from 1.
  std::vector<std::uint64_t> nth;  // empty means all
  std::uint64_t every = 1;
  double probability = 1;
  std::uint64_t limit = UINT64_MAX;

  Time delay{0};                      // how late the frame is; when reordered, at most
  std::uint64_t overtaken_by = 1;     // frames, when reordered
  std::optional<std::size_t> offset;  // of the byte to corrupt; else one of the payload's
};

}  // namespace nicasim::fabric
