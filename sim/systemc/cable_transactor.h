#pragma once

#include <list>

#include "sim/systemc/host_seams.h"
#include "sim/systemc/transactor.h"

namespace nicasim::systemc {

// Ethernet: a module in the middle of a cable.
class CableTransactor final : public Transactor, public CableDevice {
 public:
  CableTransactor(const sc_core::sc_module_name& name, SystemcScheduler& scheduler)
      : Transactor(name, scheduler) {}

  CableSockets sockets() { return {host_.received, net_.to_send, net_.received, host_.to_send}; }

  std::string module_name() const override { return get_parent_object()->name(); }
  FrameSink& from_host() override { return host_; }
  FrameSink& from_net() override { return net_; }
  void connect(Transmitter& to_host, Transmitter& to_net) override;
  void for_each_frame(const FrameVisitor& visit) const override;

 private:
  class Port final : public FrameSink {
   public:
    Port(CableTransactor& owner, const std::string& side);

    void receive(Frame frame) override;

    tlm_utils::simple_initiator_socket<Port> received;
    tlm_utils::simple_target_socket<Port> to_send;
    Transmitter* wire = nullptr;

   private:
    void send(tlm::tlm_generic_payload& payload, sc_core::sc_time& delay);

    CableTransactor& owner_;
  };

  Port host_{*this, "host"};
  Port net_{*this, "net"};
  std::list<Frame> in_module_;
};

}  // namespace nicasim::systemc
