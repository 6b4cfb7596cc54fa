#include "sim/systemc/transactor.h"

#include <fmt/core.h>

#include <stdexcept>
#include <utility>

#include "sim/systemc/sc_time.h"

namespace nicasim::systemc {
namespace {

// Each has a stack, which takes up to three of the 65530 mappings that Linux gives a process.
constexpr std::size_t kMostThreads = 4096;

}  // namespace

Transactor::Transactor(const sc_core::sc_module_name& name, SystemcScheduler& scheduler)
    : sc_module(name), scheduler_(scheduler) {
  SC_METHOD(dispatch);
  sensitive << call_added_;
}

void Transactor::start_call(std::function<void()> call) {
  scheduler_.note_socket_use();
  calls_.push_back(std::move(call));
  call_added_.notify(to_sc(scheduler_.synchronize()));
}

void Transactor::dispatch() {
  for (std::size_t waiting = calls_.size(); waiting > 0; --waiting) {
    if (!idle_threads_.empty()) {
      idle_threads_.back()->notify();
      idle_threads_.pop_back();
    } else if (++threads_ <= kMostThreads) {
      sc_core::sc_spawn([this] { work(); });
    } else {
      throw std::runtime_error(
          fmt::format("{} calls of b_transport are waiting in it. To hold so many frames or "
                      "accesses, put them in a queue and return",
                      kMostThreads));
    }
  }
}

void Transactor::work() {
  sc_core::sc_event needed;
  for (;;) {
    while (!calls_.empty()) {
      const std::function<void()> call = std::move(calls_.front());
      calls_.pop_front();
      call();
    }
    idle_threads_.push_back(&needed);
    wait(needed);
  }
}

void Transactor::transport(InitiatorSocket& socket, const Request& request, std::string_view what) {
  tlm::tlm_generic_payload payload;
  payload.set_command(request.command);
  payload.set_address(request.address);
  payload.set_data_ptr(request.data.data());
  payload.set_data_length(request.data.size());
  payload.set_streaming_width(request.data.size());
  payload.set_byte_enable_ptr(request.byte_enables.data());
  payload.set_byte_enable_length(request.byte_enables.size());

  sc_core::sc_time delay;
  socket->b_transport(payload, delay);
  if (payload.is_response_error()) {
    throw std::runtime_error(
        fmt::format("it answered a {} of {} {:#x} with {}",
                    request.command == tlm::TLM_READ_COMMAND ? "read" : "write", what,
                    request.address, payload.get_response_string()));
  }
  if (delay != sc_core::SC_ZERO_TIME) wait(delay);
  scheduler_.note_socket_use();
}

}  // namespace nicasim::systemc
