#pragma once

#include <functional>
#include <span>
#include <string>
#include <systemc>
#include <vector>

#include "sim/core/signal_values.h"

namespace nicasim::systemc {

// A trace file that writes no file: it samples what was given to sc_trace(), for the run's
// waveform. That has two states, so X and Z become 0.
class Tracer final : public sc_core::sc_trace_file {
 public:
  // Adds the sc_signals of common types in `object` and below it.
  void add_signals_in(const sc_core::sc_object& object);
  // Later additions throw std::logic_error.
  void close_list() { closed_ = true; }
  const SignalValues& sample();

 private:
  using Name = const std::string&;
  using Words = std::span<std::uint32_t>;

  // clang-format off
  void trace(const bool& value, Name name) override { add_integer(value, name, 1); }
  void trace(const char& value, Name name, int width) override { add_integer(value, name, width); }
  void trace(const short& value, Name name, int width) override { add_integer(value, name, width); }
  void trace(const int& value, Name name, int width) override { add_integer(value, name, width); }
  void trace(const long& value, Name name, int width) override { add_integer(value, name, width); }
  void trace(const sc_dt::int64& value, Name name, int width) override { add_integer(value, name, width); }
  void trace(const unsigned char& value, Name name, int width) override { add_integer(value, name, width); }
  void trace(const unsigned short& value, Name name, int width) override { add_integer(value, name, width); }
  void trace(const unsigned& value, Name name, int width) override { add_integer(value, name, width); }
  void trace(const unsigned long& value, Name name, int width) override { add_integer(value, name, width); }
  void trace(const sc_dt::uint64& value, Name name, int width) override { add_integer(value, name, width); }
  void trace(const unsigned& value, Name name, const char** /*literals*/) override { add_integer(value, name, 32); }
  void trace(const sc_dt::sc_bit& value, Name name) override { add_integer(value, name, 1); }
  void trace(const sc_dt::sc_int_base& value, Name name) override { add_integer(value, name, value.length()); }
  void trace(const sc_dt::sc_uint_base& value, Name name) override { add_integer(value, name, value.length()); }
  void trace(const sc_dt::sc_signed& value, Name name) override { add_vector(value, name); }
  void trace(const sc_dt::sc_unsigned& value, Name name) override { add_vector(value, name); }
  void trace(const sc_dt::sc_bv_base& value, Name name) override { add_vector(value, name); }
  void trace(const sc_dt::sc_lv_base& value, Name name) override { add_vector(value, name); }
  void trace(const float& value, Name name) override { add_real(value, name); }
  void trace(const double& value, Name name) override { add_real(value, name); }
  void trace(const sc_dt::sc_fxval& value, Name name) override { add_real(value, name); }
  void trace(const sc_dt::sc_fxval_fast& value, Name name) override { add_real(value, name); }
  void trace(const sc_dt::sc_fxnum& value, Name name) override { add_real(value, name); }
  void trace(const sc_dt::sc_fxnum_fast& value, Name name) override { add_real(value, name); }
  // clang-format on
  void trace(const sc_dt::sc_logic& value, Name name) override;
  void trace(const sc_core::sc_time& value, Name name) override;
  void trace(const sc_core::sc_event& event, Name name) override;

  void write_comment(const std::string& /*comment*/) override {}
  void set_time_unit(double /*value*/, sc_core::sc_time_unit /*unit*/) override {}
  void cycle(bool /*delta_cycle*/) override {}

  void add_integer(const auto& value, Name name, int width);
  void add_vector(const auto& value, Name name);
  void add_real(const auto& value, Name name);
  void add_number(Name name, int width, bool is_real, std::function<std::uint64_t()> read);
  void add(Name name, int width, bool is_real, std::function<void(Words)> read);

  SignalValues values_;
  std::vector<std::function<void(Words)>> readers_;
  bool closed_ = false;
};

}  // namespace nicasim::systemc
