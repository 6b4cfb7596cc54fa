#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace nicasim {

// Signals from outside the RTL, with their values at one time.
struct SignalValues {
  struct Signal {
    std::string name;  // after its scopes, with dots
    int width;
    bool is_real;  // its 64 bits are a double
    std::size_t first_word;
  };

  std::vector<Signal> signals;
  std::vector<std::uint32_t> words;  // of each signal, the least significant first
};

}  // namespace nicasim
