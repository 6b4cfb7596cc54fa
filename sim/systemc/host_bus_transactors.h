// The host bus: doorbells from the host, and DMA and interrupts towards it.
#pragma once

#include "sim/systemc/host_seams.h"
#include "sim/systemc/transactor.h"

namespace nicasim::systemc {

class DoorbellTransactor final : public Transactor, public DoorbellTarget {
 public:
  DoorbellTransactor(const sc_core::sc_module_name& name, SystemcScheduler& scheduler,
                     const HostSeams& host);

  DoorbellSockets sockets() { return {from_host_, to_adapter_}; }
  void ring(std::uint32_t qp) override;

 private:
  void pass_on(tlm::tlm_generic_payload& payload, sc_core::sc_time& delay);

  const HostSeams& host_;
  tlm_utils::simple_initiator_socket<DoorbellTransactor> from_host_{"from_host"};
  tlm_utils::simple_target_socket<DoorbellTransactor> to_adapter_{"to_adapter"};
};

class DmaTransactor final : public Transactor {
 public:
  DmaTransactor(const sc_core::sc_module_name& name, SystemcScheduler& scheduler,
                const HostSeams& host);

  TargetSocket& socket() { return socket_; }

 private:
  void access(tlm::tlm_generic_payload& payload, sc_core::sc_time& delay);

  const HostSeams& host_;
  tlm_utils::simple_target_socket<DmaTransactor> socket_{"socket"};
};

class InterruptTransactor final : public Transactor {
 public:
  InterruptTransactor(const sc_core::sc_module_name& name, SystemcScheduler& scheduler,
                      const HostSeams& host);

  TargetSocket& socket() { return socket_; }

 private:
  void raise(tlm::tlm_generic_payload& payload, sc_core::sc_time& delay);

  const HostSeams& host_;
  tlm_utils::simple_target_socket<InterruptTransactor> socket_{"socket"};
};

}  // namespace nicasim::systemc
