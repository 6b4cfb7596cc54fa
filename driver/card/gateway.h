#pragma once

#include <cstdint>
#include <optional>

#include "driver/card/seams.h"
#include "driver/card/types.h"

namespace nicasim::card {

// A window onto a block of word-numbered registers (docs/registers.md).
class Gateway {
 public:
  Gateway(RegisterBus& bus, RegisterMap map, std::uint32_t base)
      : bus_(bus), map_(map), base_(base) {}

  void select_instance(std::uint32_t number);

  // Writes `value` if there is one, else reads. Gives the value either way, or nothing if there is
  // no such register, which the original map cannot tell. A register that stays busy is refused
  // with ETIMEDOUT.
  std::optional<std::uint32_t> access(std::uint32_t address, std::optional<std::uint32_t> value);

  // For the shell's own registers, where any failure means that the card is lost.
  std::uint32_t read(std::uint32_t address);
  void write(std::uint32_t address, std::uint32_t value);

 private:
  struct Outcome {
    std::uint32_t status;
    std::uint32_t value;
  };

  Outcome transact(std::uint32_t address, std::optional<std::uint32_t> value);
  std::uint32_t must_succeed(std::uint32_t address, std::optional<std::uint32_t> value);
  std::uint32_t await_status();
  bool poll_done(std::uint32_t level);
  void await_done(std::uint32_t level);

  RegisterBus& bus_;
  RegisterMap map_;
  std::uint32_t base_;
};

}  // namespace nicasim::card
