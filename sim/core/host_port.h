#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "sim/core/time.h"

namespace nicasim {

class DoorbellTarget {
 public:
  virtual ~DoorbellTarget() = default;
  virtual void ring(std::uint32_t qp) = 0;
};

// A host's bus, as a device beside the adapter sees it. ring() reaches the adapter's engine.
class HostPort : public DoorbellTarget {
 public:
  struct Transfer {
    std::optional<std::string> denial;  // why it was refused
    Time end;                           // when the last byte has crossed the bus
  };

  // The host's doorbells then go to `target`, and not to the engine.
  virtual void divert_doorbells(DoorbellTarget& target) = 0;
  virtual Transfer read(std::uint32_t rkey, std::uint64_t address,
                        std::span<std::uint8_t> data) = 0;
  virtual Transfer write(std::uint32_t rkey, std::uint64_t address,
                         std::span<const std::uint8_t> data) = 0;
  // An asynchronous event of a queue pair, which arrives after the writes before it. Throws
  // std::invalid_argument if `event` is not an ibv_event_type that a queue pair can have.
  virtual void interrupt(std::uint32_t qp, std::uint32_t event) = 0;
};

}  // namespace nicasim
