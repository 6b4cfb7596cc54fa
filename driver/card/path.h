#pragma once

#include <cstdint>
#include <optional>

#include "driver/card/gateway.h"
#include "driver/card/types.h"

namespace nicasim::card {

enum class Direction { kNetToHost, kHostToNet };

// One direction of the pipeline, with its flow table and its class arbiter.
class Path {
 public:
  Path(RegisterBus& bus, RegisterMap map, Direction direction);

  bool enabled();
  void enable(Steering steering);
  void disable();

  // Gives the flow's id, or nothing if the table has no room for it.
  std::optional<std::uint32_t> insert(Endpoint endpoint, std::uint32_t slot, std::uint32_t number);
  void remove(Endpoint endpoint);

  std::uint32_t quantum(std::uint32_t traffic_class);
  void set_quantum(std::uint32_t traffic_class, std::uint32_t quantum);

 private:
  void stage_key(Endpoint endpoint);

  RegisterBus& bus_;
  RegisterMap map_;
  bool inbound_;
  std::uint32_t base_;
  Gateway table_;
  Gateway arbiter_;
};

}  // namespace nicasim::card
