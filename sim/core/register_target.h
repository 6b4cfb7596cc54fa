#pragma once

#include <cstdint>
#include <functional>

namespace nicasim {

// What answers on a card's register bus. An access takes simulated time, and then calls `done`.
class RegisterTarget {
 public:
  virtual ~RegisterTarget() = default;
  virtual void read(std::uint32_t address, std::function<void(std::uint32_t)> done) = 0;
  virtual void write(std::uint32_t address, std::uint32_t value, std::function<void()> done) = 0;
};

}  // namespace nicasim
