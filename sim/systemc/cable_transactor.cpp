#include "sim/systemc/cable_transactor.h"

#include <fmt/core.h>

#include <stdexcept>
#include <utility>

#include "sim/systemc/sc_time.h"

namespace nicasim::systemc {

void CableTransactor::connect(Transmitter& to_host, Transmitter& to_net) {
  host_.wire = &to_host;
  net_.wire = &to_net;
}

void CableTransactor::for_each_frame(const FrameVisitor& visit) const {
  for (const Frame& frame : in_module_) visit(frame);
}

CableTransactor::Port::Port(CableTransactor& owner, const std::string& side)
    : received(("from_" + side).c_str()), to_send(("to_" + side).c_str()), owner_(owner) {
  to_send.register_b_transport(this, &Port::send);
}

void CableTransactor::Port::receive(Frame frame) {
  const auto held = owner_.in_module_.insert(owner_.in_module_.end(), std::move(frame));
  owner_.start_call([this, held] {
    owner_.transport(received, {tlm::TLM_WRITE_COMMAND, held->id, held->bytes}, "frame");
    owner_.in_module_.erase(held);
  });
}

void CableTransactor::Port::send(tlm::tlm_generic_payload& payload, sc_core::sc_time& delay) {
  const std::size_t size = payload.get_data_length();
  if (!payload.is_write() || payload.get_data_ptr() == nullptr ||
      payload.get_byte_enable_ptr() != nullptr) {
    throw std::invalid_argument(
        "a frame must be a TLM_WRITE_COMMAND with data and no byte enables");
  }
  if (size < kMinFrameBytes || size > kMaxFrameBytes) {
    throw std::invalid_argument(fmt::format("it sent a frame of {} bytes, and a frame has {} to {}",
                                            size, kMinFrameBytes, kMaxFrameBytes));
  }
  SystemcScheduler& scheduler = owner_.scheduler_;
  if (from_sc(delay) > SystemcScheduler::kLongestRun - scheduler.now()) {
    throw std::invalid_argument("it delayed a frame beyond the end of simulated time");
  }
  scheduler.note_socket_use();
  wire->send(frame_of(payload), scheduler.now() + from_sc(delay));
  delay = to_sc(wire->free_at() - scheduler.now());
  payload.set_response_status(tlm::TLM_OK_RESPONSE);
}

}  // namespace nicasim::systemc
