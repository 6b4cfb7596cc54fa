// What a SystemC module for `nicasim --module` includes. docs/modules.md is its manual.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <systemc>
#include <tlm>

#include "sim/core/frame.h"

namespace nicasim {

// All sockets follow the TLM-2.0 base protocol. nicasim makes each call of b_transport in a thread
// of its own and with no delay, so a target may wait() without holding up the next call.
using InitiatorSocket = tlm::tlm_initiator_socket<>;
using TargetSocket = tlm::tlm_target_socket<>;

// A frame is a write. Its data is the frame without the FCS, and its address is the frame's number
// in captures and waveforms, or 0 for a new frame.
struct CableSockets {
  InitiatorSocket& from_host;
  TargetSocket& to_net;
  InitiatorSocket& from_net;
  TargetSocket& to_host;
};

// A doorbell is a write of one 32-bit word, whose address is the number of a queue pair.
struct DoorbellSockets {
  InitiatorSocket& from_host;
  TargetSocket& to_adapter;
};

// Each access to host memory carries one.
struct DmaKey : tlm::tlm_extension<DmaKey> {
  std::uint32_t rkey = 0;
  std::string denial;  // after TLM_ADDRESS_ERROR_RESPONSE, why the access was refused

  tlm_extension_base* clone() const override { return new DmaKey(*this); }
  void copy_from(const tlm_extension_base& other) override {
    *this = static_cast<const DmaKey&>(other);
  }
};

// A copy of the frame, for a module that keeps it after b_transport has returned.
inline Frame frame_of(const tlm::tlm_generic_payload& payload) {
  const std::uint8_t* const data = payload.get_data_ptr();
  return {{data, data + payload.get_data_length()},
          static_cast<std::uint32_t>(payload.get_address())};
}

// Sends the frame now, and returns the time until the cable is free again.
inline sc_core::sc_time send_frame(InitiatorSocket& socket, Frame frame) {
  tlm::tlm_generic_payload payload;
  payload.set_write();
  payload.set_address(frame.id);
  payload.set_data_ptr(frame.bytes.data());
  payload.set_data_length(frame.bytes.size());
  payload.set_streaming_width(frame.bytes.size());
  sc_core::sc_time delay;
  socket->b_transport(payload, delay);
  return delay;
}

// What a module's constructor may ask of the testbed. The sockets belong to the host that the
// parameter `host` names, which by default is the first. The module must bind all that it asks for.
class ModuleContext {
 public:
  // Cuts the host's cable, and puts the module between the two ends.
  virtual CableSockets cable() = 0;
  // Takes the place of the card's DRAM. Accesses are aligned words of 64 bytes.
  virtual InitiatorSocket& card_memory() = 0;
  // For the module's own 32-bit accesses to the FPGA's registers.
  virtual TargetSocket& card_registers() = 0;
  // Brings the host's accesses to these register addresses, which no longer reach the FPGA.
  virtual InitiatorSocket& register_window(std::uint32_t first, std::uint32_t last) = 0;
  // Puts the module between the host's doorbells and its adapter.
  virtual DoorbellSockets doorbells() = 0;
  // For DMA to the memory that the host's programs have registered.
  virtual TargetSocket& host_memory() = 0;
  // For writing an ibv_event_type at the number of a queue pair, whose program gets that event.
  virtual TargetSocket& interrupts() = 0;

  // The value of `name` in --module PATH,name=VALUE, or else `fallback`.
  virtual std::string text(const std::string& name, const std::string& fallback) = 0;
  virtual std::uint64_t number(const std::string& name, std::uint64_t fallback) = 0;
  virtual sc_core::sc_time time(const std::string& name, const sc_core::sc_time& fallback) = 0;

  // Starts at 0, and appears in stats.json under the module's name.
  virtual std::uint64_t& counter(const std::string& name) = 0;
  // For sc_trace() of what does not appear in the run's waveform by itself.
  virtual sc_core::sc_trace_file* waveform() = 0;

 protected:
  ~ModuleContext() = default;
};

inline constexpr std::uint32_t kModuleVersion = 1;

struct ModuleEntry {
  std::uint32_t version;
  std::unique_ptr<sc_core::sc_module> (*make)(const char* name, ModuleContext& context);
};

}  // namespace nicasim

// Once in a plug-in. The class has a constructor that takes (sc_module_name, ModuleContext&).
#define NICASIM_MODULE(Class)                                                           \
  extern "C" [[gnu::visibility("default")]] const nicasim::ModuleEntry nicasim_module { \
    nicasim::kModuleVersion,                                                            \
        [](const char* name,                                                            \
           nicasim::ModuleContext& context) -> std::unique_ptr<sc_core::sc_module> {    \
          return std::make_unique<Class>(name, context);                                \
        }                                                                               \
  }
