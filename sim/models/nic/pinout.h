#pragma once

#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "sim/config/nic.h"
#include "sim/models/nic/pin.h"

namespace nicasim::nic {

// AXI4-Stream. `ready` and `user` may be absent.
struct StreamPins {
  Pin data, keep, last, valid, ready, user;
};

// AXI4-Lite. The strobe and the responses may be absent, or all of it.
struct RegisterPins {
  Pin awaddr, awvalid, awready, wdata, wstrb, wvalid, wready, bresp, bvalid, bready;
  Pin araddr, arvalid, arready, rdata, rresp, rvalid, rready;
};

// Which port of a design does what: as the user chose, and otherwise as its names suggest.
class Pinout {
 public:
  // Also drives the constant inputs. Throws std::invalid_argument.
  Pinout(const std::vector<Port>& ports, const Roles& roles);

  // Throw std::invalid_argument, which suggests the nearest name.
  Pin find(std::string_view name) const;
  // An input that has no role.
  Pin find_free_input(std::string_view name) const;

  // One line, so that a wrong guess is seen.
  std::string describe() const;

  StreamPins rx;
  StreamPins tx;
  RegisterPins registers;
  std::vector<Pin> clocks;
  std::vector<Pin> resets_high;
  std::vector<Pin> resets_low;
  Pin idle;

 private:
  struct Interface;

  void bind(const Interface& interface, const InterfaceChoice& choice);
  std::vector<std::string> prefixes_for(const Interface& interface) const;
  std::optional<std::string> choose_prefix(const Interface& interface,
                                           const InterfaceChoice& choice) const;
  Pin with_prefix(std::string_view prefix, std::string_view role) const;
  void bind_stream(StreamPins& stream, bool inward, const InterfaceChoice& choice);
  void bind_registers(const InterfaceChoice& choice);
  void bind_clocks_and_resets(const Roles& roles);
  Pin take(const Pin& pin, bool input, bool one_bit);
  Pin take(const Choice& choice, bool input, bool one_bit);
  std::vector<Pin> unset_inputs() const;

  std::vector<Pin> all_;
  std::set<std::string_view> taken_;
  std::set<std::string_view> constants_;
};

}  // namespace nicasim::nic
