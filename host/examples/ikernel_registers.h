// An ikernel's registers as unsigned words, with failures as exceptions.
#pragma once

#include <nica.h>

#include <cstdint>

#include "host/examples/program.h"

namespace nicasim::examples {

inline std::uint32_t read_register(ikernel* instance, std::uint32_t address) {
  int value = 0;
  check(ik_read(instance, static_cast<int>(address), &value) == 0, "cannot read a register");
  return value;
}

inline void write_register(ikernel* instance, std::uint32_t address, std::uint32_t value) {
  check(ik_write(instance, static_cast<int>(address), static_cast<int>(value)) == 0,
        "cannot write a register");
}

}  // namespace nicasim::examples
