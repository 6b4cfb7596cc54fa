// A device on the host bus. At each doorbell it reverses the page that the file `job` names, raises
// an interrupt, and only then passes the doorbell on.

#include <sim/systemc/module.h>
#include <tlm_utils/simple_initiator_socket.h>
#include <tlm_utils/simple_target_socket.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <span>

namespace {

using namespace sc_core;

class Reverser : public sc_module {
 public:
  Reverser(const sc_module_name& name, nicasim::ModuleContext& context)
      : sc_module(name),
        context_(context),
        job_(context.text("job", "")),
        event_(context.number("event", 4)) {  // IBV_EVENT_COMM_EST
    const nicasim::DoorbellSockets doorbells = context.doorbells();
    doorbells.from_host.bind(from_host_);
    from_host_.register_b_transport(this, &Reverser::ring);
    to_adapter_.bind(doorbells.to_adapter);
    memory_.bind(context.host_memory());
    interrupts_.bind(context.interrupts());
  }

 private:
  void ring(tlm::tlm_generic_payload& doorbell, sc_time& delay) {
    std::uint64_t address = 0;
    std::ifstream(job_) >> key_.rkey >> address;
    std::array<std::uint8_t, 4096> page{};
    context_.counter("read_ps") = access(tlm::TLM_READ_COMMAND, address, page);
    std::ranges::reverse(page);
    context_.counter("write_ps") = access(tlm::TLM_WRITE_COMMAND, address, page);

    tlm::tlm_generic_payload interrupt;
    interrupt.deep_copy_from(doorbell);
    interrupt.set_data_ptr(reinterpret_cast<std::uint8_t*>(&event_));
    interrupts_->b_transport(interrupt, delay);
    to_adapter_->b_transport(doorbell, delay);
  }

  std::uint64_t access(tlm::tlm_command command, std::uint64_t address,
                       std::span<std::uint8_t> data) {
    tlm::tlm_generic_payload payload;
    payload.set_command(command);
    payload.set_address(address);
    payload.set_data_ptr(data.data());
    payload.set_data_length(data.size());
    payload.set_extension(&key_);
    sc_time delay;
    memory_->b_transport(payload, delay);
    payload.clear_extension(&key_);
    if (payload.is_response_error()) std::cout << "denied: " << key_.denial << '\n';
    wait(delay);
    return delay.value();
  }

  nicasim::ModuleContext& context_;
  const std::string job_;
  std::uint32_t event_;
  nicasim::DmaKey key_;

  tlm_utils::simple_target_socket<Reverser> from_host_{"from_host"};
  tlm_utils::simple_initiator_socket<Reverser> to_adapter_{"to_adapter"};
  tlm_utils::simple_initiator_socket<Reverser> memory_{"memory"};
  tlm_utils::simple_initiator_socket<Reverser> interrupts_{"interrupts"};
};

}  // namespace

NICASIM_MODULE(Reverser);
