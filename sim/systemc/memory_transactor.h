#pragma once

#include <deque>

#include "sim/core/card_memory.h"
#include "sim/systemc/transactor.h"

namespace nicasim::systemc {

// Card memory: a module in place of the DRAM model. It may finish accesses in any order, and the
// FPGA gets the responses in the order of its requests.
class MemoryTransactor final : public Transactor, public CardMemory {
 public:
  MemoryTransactor(const sc_core::sc_module_name& name, SystemcScheduler& scheduler)
      : Transactor(name, scheduler) {}

  InitiatorSocket& socket() { return socket_; }

  void read(std::uint32_t address, std::uint8_t tag) override;
  void write(std::uint32_t address, const Word& data, std::uint64_t bytes,
             std::uint8_t tag) override;
  Status clock() override;
  Response take_response() override;

 private:
  struct Access {
    Response response;
    bool finished = false;
  };

  tlm_utils::simple_initiator_socket<MemoryTransactor> socket_{"socket"};
  std::deque<Access> accesses_;
};

}  // namespace nicasim::systemc
