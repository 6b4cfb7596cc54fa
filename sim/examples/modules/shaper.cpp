// A device in the cable that limits the rate at which a host sends. Frames wait in a buffer, and
// those that do not fit are dropped. What the host receives passes straight through.
//
//   nicasim run --module shaper.so,host=h1,gbps=10,buffer=1000000 ...

#include <sim/systemc/module.h>
#include <tlm_utils/simple_initiator_socket.h>
#include <tlm_utils/simple_target_socket.h>

#include <deque>
#include <stdexcept>

namespace {

using namespace sc_core;

class Shaper : public sc_module {
 public:
  SC_HAS_PROCESS(Shaper);

  Shaper(const sc_module_name& name, nicasim::ModuleContext& context)
      : sc_module(name),
        gbps_(context.number("gbps", 10)),
        buffer_bytes_(context.number("buffer", 16 << 20)),
        forwarded_(context.counter("forwarded")),
        dropped_(context.counter("dropped")) {
    if (gbps_ == 0) throw std::invalid_argument("gbps must be at least 1");

    const nicasim::CableSockets cable = context.cable();
    cable.from_host.bind(in_);
    out_.bind(cable.to_net);
    cable.from_net.bind(cable.to_host);

    in_.register_b_transport(this, &Shaper::enqueue);
    SC_THREAD(transmit);
    sc_trace(context.waveform(), queued_bytes_, "queued_bytes");
  }

 private:
  static constexpr std::uint64_t kOverheadBytes = 24;  // preamble, FCS and gap

  void enqueue(tlm::tlm_generic_payload& payload, sc_time& /*delay*/) {
    payload.set_response_status(tlm::TLM_OK_RESPONSE);
    if (queued_bytes_ + payload.get_data_length() > buffer_bytes_) {
      ++dropped_;
      return;
    }
    queue_.push_back(nicasim::frame_of(payload));
    queued_bytes_ += payload.get_data_length();
    enqueued_.notify();
  }

  void transmit() {
    for (;;) {
      while (queue_.empty()) wait(enqueued_);
      const std::uint64_t bytes = queue_.front().bytes.size();
      sending_ = true;
      wait(sc_time(8.0 * (bytes + kOverheadBytes), SC_NS) / gbps_);
      sending_ = false;

      nicasim::send_frame(out_, std::move(queue_.front()));
      queue_.pop_front();
      queued_bytes_ -= bytes;
      ++forwarded_;
    }
  }

  tlm_utils::simple_target_socket<Shaper> in_{"in"};
  tlm_utils::simple_initiator_socket<Shaper> out_{"out"};
  sc_signal<bool> sending_{"sending"};

  const std::uint64_t gbps_;
  const std::uint64_t buffer_bytes_;
  std::uint64_t& forwarded_;
  std::uint64_t& dropped_;

  std::deque<nicasim::Frame> queue_;
  std::uint64_t queued_bytes_ = 0;
  sc_event enqueued_;
};

}  // namespace

NICASIM_MODULE(Shaper);
