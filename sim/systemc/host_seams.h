// What modules have taken over at one host, as code that knows no SystemC sees it.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "sim/core/card_memory.h"
#include "sim/core/frame.h"
#include "sim/core/host_port.h"
#include "sim/core/register_target.h"
#include "sim/core/transmitter.h"

namespace nicasim::systemc {

class CableDevice {
 public:
  virtual ~CableDevice() = default;

  virtual std::string module_name() const = 0;
  virtual FrameSink& from_host() = 0;
  virtual FrameSink& from_net() = 0;
  // Before the simulation starts.
  virtual void connect(Transmitter& to_host, Transmitter& to_net) = 0;
  // Those for which the module has not yet returned from b_transport.
  virtual void for_each_frame(const FrameVisitor& visit) const = 0;
};

// The register bus as the host sees it: the FPGA, with the modules' windows in front of it.
class RegisterDecoder final : public RegisterTarget {
 public:
  // Throws std::invalid_argument if the window is empty or overlaps another.
  void add_window(std::uint32_t first, std::uint32_t last, RegisterTarget& target);
  // Before the simulation starts.
  void connect(RegisterTarget& fpga) { fpga_ = &fpga; }
  RegisterTarget& fpga() const { return *fpga_; }

  void read(std::uint32_t address, std::function<void(std::uint32_t)> done) override;
  void write(std::uint32_t address, std::uint32_t value, std::function<void()> done) override;

 private:
  struct Window {
    std::uint32_t first;
    std::uint32_t last;
    RegisterTarget* target;
  };

  RegisterTarget& target_of(std::uint32_t address) const;

  RegisterTarget* fpga_ = nullptr;
  std::vector<Window> windows_;
};

struct HostSeams {
  // Before the simulation starts.
  void connect(HostPort& port);

  std::string host;
  bool has_fpga = true;
  bool has_adapter = false;

  std::vector<CableDevice*> cable;  // from the host outwards
  CardMemory* memory = nullptr;
  RegisterDecoder registers;
  DoorbellTarget* doorbells = nullptr;
  HostPort* bus = nullptr;
};

}  // namespace nicasim::systemc
