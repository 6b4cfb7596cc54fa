#pragma once

#include <tlm_utils/simple_initiator_socket.h>
#include <tlm_utils/simple_target_socket.h>

#include <deque>
#include <functional>
#include <span>
#include <string_view>
#include <vector>

#include "sim/systemc/module.h"
#include "sim/systemc/systemc_scheduler.h"

namespace nicasim::systemc {

// Translates between one seam of the testbed and a module's TLM sockets. It is made inside the
// module's constructor, and so is a child of that module.
//
// A new kind of socket takes a subclass, a member of HostSeams, and a method of ModuleContext.
class Transactor : public sc_core::sc_module {
 protected:
  Transactor(const sc_core::sc_module_name& name, SystemcScheduler& scheduler);

  // From an alarm: runs `call` in a SystemC thread at the present time. Calls start in order, and
  // one that waits does not hold up the next.
  void start_call(std::function<void()> call);

  struct Request {
    tlm::tlm_command command;
    std::uint64_t address;
    std::span<std::uint8_t> data;
    std::span<std::uint8_t> byte_enables;  // empty for all
  };

  // From a call: returns once the target has answered and the delay that it gave has passed. Throws
  // if the answer is an error; `what` names the thing accessed.
  void transport(InitiatorSocket& socket, const Request& request, std::string_view what);

  SystemcScheduler& scheduler_;

 private:
  SC_HAS_PROCESS(Transactor);

  void dispatch();
  void work();

  std::deque<std::function<void()>> calls_;
  sc_core::sc_event call_added_;
  std::size_t threads_ = 0;
  std::vector<sc_core::sc_event*> idle_threads_;
};

}  // namespace nicasim::systemc
