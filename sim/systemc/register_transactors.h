// The register bus, in each direction.
#pragma once

#include "sim/systemc/host_seams.h"
#include "sim/systemc/transactor.h"

namespace nicasim::systemc {

// A module that answers the host.
class WindowTransactor final : public Transactor, public RegisterTarget {
 public:
  WindowTransactor(const sc_core::sc_module_name& name, SystemcScheduler& scheduler)
      : Transactor(name, scheduler) {}

  InitiatorSocket& socket() { return socket_; }

  void read(std::uint32_t address, std::function<void(std::uint32_t)> done) override;
  void write(std::uint32_t address, std::uint32_t value, std::function<void()> done) override;

 private:
  void access(tlm::tlm_command command, std::uint32_t address, std::uint32_t value,
              std::function<void(std::uint32_t)> done);

  tlm_utils::simple_initiator_socket<WindowTransactor> socket_{"socket"};
};

// A module that reads and writes the FPGA's registers.
class RegisterTransactor final : public Transactor {
 public:
  RegisterTransactor(const sc_core::sc_module_name& name, SystemcScheduler& scheduler,
                     const RegisterDecoder& bus);

  TargetSocket& socket() { return socket_; }

 private:
  void access(tlm::tlm_generic_payload& payload, sc_core::sc_time& delay);

  const RegisterDecoder& bus_;
  tlm_utils::simple_target_socket<RegisterTransactor> socket_{"socket"};
};

}  // namespace nicasim::systemc
