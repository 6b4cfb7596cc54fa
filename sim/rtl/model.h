// Verilated models, as seen by code that does not include Verilator's headers.
#pragma once

#include <cstdint>
#include <limits>

class VerilatedContext;
class VerilatedFstC;

namespace nicasim::fpga {

using Cycle = std::uint64_t;
inline constexpr Cycle kNever = std::numeric_limits<Cycle>::max();

class Model {
 public:
  virtual ~Model() = default;
  // Lowers the clock if it is still high, and raises it.
  virtual void rise(Cycle now, bool reset) = 0;
  virtual void fall() = 0;
  virtual void trace(VerilatedFstC& waves) = 0;
};

// Implements an interface derived from Model over a class with clk_i, rst_i and now_i.
template <typename Interface, typename Verilated>
class ClockedModel : public Interface {
 public:
  ClockedModel(VerilatedContext& context, const char* name) : rtl_(&context, name) {}
  ~ClockedModel() override { rtl_.final(); }

  void rise(Cycle now, bool reset) final {
    if (high_) fall();
    rtl_.now_i = now;
    rtl_.rst_i = reset;
    set_clock(true);
  }

  void fall() final { set_clock(false); }

  void trace([[maybe_unused]] VerilatedFstC& waves) final {
    constexpr int kAllLevels = 99;
    if constexpr (requires { rtl_.trace(&waves, kAllLevels); }) rtl_.trace(&waves, kAllLevels);
  }

 protected:
  Verilated rtl_;

 private:
  void set_clock(bool high) {
    rtl_.clk_i = high_ = high;
    rtl_.eval();
  }

  bool high_ = true;  // so that the first edge is preceded by a low
};

}  // namespace nicasim::fpga
