#include "sim/systemc/register_transactors.h"

#include <fmt/core.h>

#include <cstring>
#include <memory>
#include <stdexcept>
#include <utility>

#include "sim/systemc/sc_time.h"

namespace nicasim::systemc {

void WindowTransactor::read(std::uint32_t address, std::function<void(std::uint32_t)> done) {
  access(tlm::TLM_READ_COMMAND, address, 0, std::move(done));
}

void WindowTransactor::write(std::uint32_t address, std::uint32_t value,
                             std::function<void()> done) {
  access(tlm::TLM_WRITE_COMMAND, address, value,
         [done = std::move(done)](std::uint32_t /*value*/) { done(); });
}

void WindowTransactor::access(tlm::tlm_command command, std::uint32_t address, std::uint32_t value,
                              std::function<void(std::uint32_t)> done) {
  start_call([=, this, done = std::move(done)]() mutable {
    transport(socket_, {command, address, {reinterpret_cast<std::uint8_t*>(&value), sizeof value}},
              "register");
    done(value);
  });
}

RegisterTransactor::RegisterTransactor(const sc_core::sc_module_name& name,
                                       SystemcScheduler& scheduler, const RegisterDecoder& bus)
    : Transactor(name, scheduler), bus_(bus) {
  socket_.register_b_transport(this, &RegisterTransactor::access);
}

void RegisterTransactor::access(tlm::tlm_generic_payload& payload, sc_core::sc_time& delay) {
  struct Reply {
    sc_core::sc_event arrived;
    std::uint32_t value = 0;
  };
  // Shared, since the module may kill the thread that waits for it.
  const auto reply = std::make_shared<Reply>();
  const std::uint64_t address = payload.get_address();
  if (payload.get_data_length() != sizeof reply->value || payload.get_data_ptr() == nullptr ||
      payload.get_byte_enable_ptr() != nullptr || address % 4 != 0 || address > UINT32_MAX) {
    throw std::invalid_argument(fmt::format(
        "it accessed {} bytes at {:#x}, but a register is one whole, aligned 32-bit word",
        payload.get_data_length(), address));
  }
  payload.set_response_status(tlm::TLM_OK_RESPONSE);
  if (payload.get_command() == tlm::TLM_IGNORE_COMMAND) return;

  wait(std::exchange(delay, sc_core::SC_ZERO_TIME));
  const auto finish = [this, reply](std::uint32_t value = 0) {
    reply->value = value;
    reply->arrived.notify(to_sc(scheduler_.synchronize()));
  };
  if (payload.is_read()) {
    bus_.fpga().read(address, finish);
  } else {
    std::memcpy(&reply->value, payload.get_data_ptr(), sizeof reply->value);
    bus_.fpga().write(address, reply->value, finish);
  }
  wait(reply->arrived);
  scheduler_.note_socket_use();
  if (payload.is_read()) std::memcpy(payload.get_data_ptr(), &reply->value, sizeof reply->value);
}

}  // namespace nicasim::systemc
