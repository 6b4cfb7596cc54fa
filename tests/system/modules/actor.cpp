// A module that does whatever its parameter `act` names, at the time `at`.

#include <sim/systemc/module.h>
#include <tlm_utils/simple_initiator_socket.h>
#include <tlm_utils/simple_target_socket.h>

#include <optional>
#include <stdexcept>

namespace {

using namespace sc_core;

class Actor : public sc_module {
 public:
  SC_HAS_PROCESS(Actor);

  Actor(const sc_module_name& name, nicasim::ModuleContext& context)
      : sc_module(name),
        context_(context),
        act_(context.text("act", "")),
        at_(context.time("at", {3, SC_US})),
        address_(context.number("address", 0)) {
    if (const sc_time period = context.time("clock", SC_ZERO_TIME); period != SC_ZERO_TIME) {
      clock_.emplace("clock", period);
    }
    if (act_ == "refuse") throw std::runtime_error("not today");
    if (act_ == "leave_unbound") context.card_memory();
    if (act_ == "send" || act_ == "send_runt" || act_ == "ignore") enter_cable();
    if (act_ == "read" || act_ == "slow_bus") out_.emplace("out").bind(context.card_registers());
    if (act_ == "slow_bus") context.register_window(0, UINT32_MAX).bind(target(&Actor::forward));
    sc_trace(context.waveform(), wide_, "wide");
    SC_THREAD(act);
  }

 private:
  using Handler = void (Actor::*)(tlm::tlm_generic_payload&, sc_time&);

  nicasim::TargetSocket& target(Handler handler) {
    in_.emplace("in").register_b_transport(this, handler);
    return *in_;
  }

  void enter_cable() {
    const nicasim::CableSockets cable = context_.cable();
    cable.from_host.bind(target(&Actor::swallow));
    out_.emplace("out").bind(cable.to_net);
    cable.from_net.bind(cable.to_host);
  }

  void swallow(tlm::tlm_generic_payload& payload, sc_time& /*delay*/) {
    if (act_ != "ignore") payload.set_response_status(tlm::TLM_OK_RESPONSE);
  }

  void forward(tlm::tlm_generic_payload& payload, sc_time& delay) {
    ++context_.counter(payload.is_read() ? "reads" : "writes");
    delay += at_;
    (*out_)->b_transport(payload, delay);
  }

  void act() {
    wait(at_);
    small_ = -3;
    real_ = 1.5;
    wide_[99] = true;
    if (act_ == "throw") throw std::runtime_error("out of luck");
    if (act_ == "report") SC_REPORT_ERROR("actor/parity", "bad parity");
    if (act_ == "warn") SC_REPORT_WARNING("actor/heat", "getting warm");
    if (act_ == "assert") sc_assert(at_ == SC_ZERO_TIME);
    if (act_ == "stop") sc_stop();
    if (act_ == "pause") sc_pause();
    if (act_ == "send") nicasim::send_frame(*out_, {std::vector<std::uint8_t>(77, 0xee)});
    if (act_ == "send_runt") nicasim::send_frame(*out_, {{1, 2, 3}});
    if (act_ == "read") read_register();
  }

  void read_register() {
    std::uint32_t value = 0;
    tlm::tlm_generic_payload payload;
    payload.set_read();
    payload.set_address(address_);
    payload.set_data_ptr(reinterpret_cast<std::uint8_t*>(&value));
    payload.set_data_length(sizeof value);
    sc_time delay;
    (*out_)->b_transport(payload, delay);
    context_.counter("value") = value;
  }

  void end_of_simulation() override { context_.counter("ended") = 1; }

  nicasim::ModuleContext& context_;
  const std::string act_;
  const sc_time at_;
  const std::uint64_t address_;

  std::optional<sc_clock> clock_;
  std::optional<tlm_utils::simple_target_socket<Actor>> in_;
  std::optional<tlm_utils::simple_initiator_socket<Actor>> out_;
  sc_signal<sc_dt::sc_int<5>> small_{"small"};
  sc_signal<double> real_{"real"};
  sc_dt::sc_bv<100> wide_;
};

}  // namespace

NICASIM_MODULE(Actor);
