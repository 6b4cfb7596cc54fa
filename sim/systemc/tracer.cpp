#include "sim/systemc/tracer.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <stdexcept>
#include <utility>

namespace nicasim::systemc {
namespace {

template <typename... Types>
void trace_if_signal_of(const sc_core::sc_object& object, sc_core::sc_trace_file* file) {
  const auto attempt = [&](const auto* signal) {
    if (signal != nullptr) sc_core::sc_trace(file, signal->read(), object.name());
  };
  (attempt(dynamic_cast<const sc_core::sc_signal_in_if<Types>*>(&object)), ...);
}

// A signal's type cannot be asked for its width, so each is tried.
template <int... Less>
void trace_if_sized_signal(const sc_core::sc_object& object, sc_core::sc_trace_file* file,
                           std::integer_sequence<int, Less...> /*widths, less one*/) {
  trace_if_signal_of<sc_dt::sc_uint<Less + 1>..., sc_dt::sc_int<Less + 1>...>(object, file);
}

}  // namespace

void Tracer::add_signals_in(const sc_core::sc_object& object) {
  trace_if_signal_of<bool, char, signed char, short, int, long, long long, unsigned char,
                     unsigned short, unsigned, unsigned long, unsigned long long, float, double,
                     sc_dt::sc_logic>(object, this);
  trace_if_sized_signal(object, this, std::make_integer_sequence<int, 64>());
  for (const sc_core::sc_object* child : object.get_child_objects()) add_signals_in(*child);
}

const SignalValues& Tracer::sample() {
  std::ranges::fill(values_.words, 0);
  for (std::size_t index = 0; index < readers_.size(); ++index) {
    readers_[index](std::span(values_.words).subspan(values_.signals[index].first_word));
  }
  return values_;
}

void Tracer::trace(const sc_dt::sc_logic& value, Name name) {
  add_number(name, 1, false, [&value] { return value == sc_dt::SC_LOGIC_1; });
}

void Tracer::trace(const sc_core::sc_time& value, Name name) {
  add_number(name, 64, false, [&value] { return value.value(); });
}

// The number changes whenever the event fires.
void Tracer::trace(const sc_core::sc_event& event, Name name) {
  add_integer(event_trigger_stamp(event), name, 64);
}

void Tracer::add_integer(const auto& value, Name name, int width) {
  add_number(name, std::clamp(width, 1, 64), false,
             [&value] { return static_cast<std::uint64_t>(value); });
}

void Tracer::add_real(const auto& value, Name name) {
  add_number(name, 64, true,
             [&value] { return std::bit_cast<std::uint64_t>(static_cast<double>(value)); });
}

void Tracer::add_vector(const auto& value, Name name) {
  add(name, value.length(), false, [&value](Words words) {
    for (int bit = 0; bit < value.length(); ++bit) {
      if constexpr (requires { value.get_bit(bit); }) {
        if (value.get_bit(bit) != sc_dt::Log_1) continue;
      } else if (!value.test(bit)) {
        continue;
      }
      words[bit / 32] |= 1U << bit % 32;
    }
  });
}

void Tracer::add_number(Name name, int width, bool is_real, std::function<std::uint64_t()> read) {
  add(name, width, is_real, [width, read = std::move(read)](Words words) {
    const std::uint64_t value = read() & ~std::uint64_t{0} >> (64 - width);
    words[0] = value;
    if (width > 32) words[1] = value >> 32;
  });
}

void Tracer::add(Name name, int width, bool is_real, std::function<void(Words)> read) {
  if (closed_) throw std::logic_error("sc_trace() of " + name + " comes after the run has started");
  const auto* const module = sc_core::sc_get_curr_simcontext()->hierarchy_curr();
  const bool is_scoped = name.find('.') != std::string::npos;
  const std::string path =
      is_scoped ? name : fmt::format("{}.{}", module != nullptr ? module->name() : "systemc", name);
  if (path.ends_with('.') || std::ranges::any_of(path, [](char c) { return c <= ' '; })) {
    throw std::invalid_argument(fmt::format("'{}' cannot name a signal in a waveform", name));
  }
  if (std::ranges::count(values_.signals, path, &SignalValues::Signal::name) != 0) return;
  values_.signals.push_back({path, width, is_real, values_.words.size()});
  values_.words.resize(values_.words.size() + (width + 31) / 32);
  readers_.push_back(std::move(read));
}

}  // namespace nicasim::systemc
