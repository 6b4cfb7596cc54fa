#include "sim/systemc/host_bus_transactors.h"

#include <fmt/core.h>

#include <array>
#include <cstring>
#include <stdexcept>
#include <utility>

#include "sim/systemc/sc_time.h"

namespace nicasim::systemc {
namespace {

constexpr std::uint64_t kLastQp = 0xffffff;

// A doorbell and an interrupt are both a write of one word, whose address is a QP's number.
std::uint32_t take_word(tlm::tlm_generic_payload& payload, std::string_view what) {
  std::uint32_t word = 0;
  if (!payload.is_write() || payload.get_data_length() != sizeof word ||
      payload.get_data_ptr() == nullptr || payload.get_address() > kLastQp) {
    throw std::invalid_argument(
        fmt::format("{} must be a write of one 32-bit word at the number of a queue pair", what));
  }
  std::memcpy(&word, payload.get_data_ptr(), sizeof word);
  payload.set_response_status(tlm::TLM_OK_RESPONSE);
  return word;
}

}  // namespace

DoorbellTransactor::DoorbellTransactor(const sc_core::sc_module_name& name,
                                       SystemcScheduler& scheduler, const HostSeams& host)
    : Transactor(name, scheduler), host_(host) {
  to_adapter_.register_b_transport(this, &DoorbellTransactor::pass_on);
}

void DoorbellTransactor::ring(std::uint32_t qp) {
  start_call([this, qp] {
    std::array<std::uint8_t, 4> word{};
    transport(from_host_, {tlm::TLM_WRITE_COMMAND, qp, word}, "the doorbell of qp");
  });
}

void DoorbellTransactor::pass_on(tlm::tlm_generic_payload& payload, sc_core::sc_time& delay) {
  take_word(payload, "a doorbell");
  wait(std::exchange(delay, sc_core::SC_ZERO_TIME));
  scheduler_.note_socket_use();
  host_.bus->ring(payload.get_address());
}

DmaTransactor::DmaTransactor(const sc_core::sc_module_name& name, SystemcScheduler& scheduler,
                             const HostSeams& host)
    : Transactor(name, scheduler), host_(host) {
  socket_.register_b_transport(this, &DmaTransactor::access);
}

void DmaTransactor::access(tlm::tlm_generic_payload& payload, sc_core::sc_time& delay) {
  auto* const key = payload.get_extension<DmaKey>();
  if (key == nullptr || payload.get_data_ptr() == nullptr ||
      payload.get_byte_enable_ptr() != nullptr) {
    throw std::invalid_argument(
        "an access to host memory needs data and a nicasim::DmaKey, and has no byte enables");
  }
  payload.set_response_status(tlm::TLM_OK_RESPONSE);
  if (payload.get_command() == tlm::TLM_IGNORE_COMMAND) return;

  wait(std::exchange(delay, sc_core::SC_ZERO_TIME));
  scheduler_.note_socket_use();
  const std::span data(payload.get_data_ptr(), payload.get_data_length());
  const auto [denial, end] = payload.is_read()
                                 ? host_.bus->read(key->rkey, payload.get_address(), data)
                                 : host_.bus->write(key->rkey, payload.get_address(), data);
  key->denial = denial.value_or("");
  if (denial) payload.set_response_status(tlm::TLM_ADDRESS_ERROR_RESPONSE);
  delay = to_sc(end - scheduler_.now());
}

InterruptTransactor::InterruptTransactor(const sc_core::sc_module_name& name,
                                         SystemcScheduler& scheduler, const HostSeams& host)
    : Transactor(name, scheduler), host_(host) {
  socket_.register_b_transport(this, &InterruptTransactor::raise);
}

void InterruptTransactor::raise(tlm::tlm_generic_payload& payload, sc_core::sc_time& delay) {
  const std::uint32_t event = take_word(payload, "an interrupt");
  wait(std::exchange(delay, sc_core::SC_ZERO_TIME));
  scheduler_.note_socket_use();
  host_.bus->interrupt(payload.get_address(), event);
}

}  // namespace nicasim::systemc
