// A user's design as an end of a cable, on a clock of its own.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "sim/config/nic.h"
#include "sim/core/counters.h"
#include "sim/core/scheduler.h"
#include "sim/core/transmitter.h"

namespace nicasim::fpga {
class RtlContext;
}

namespace nicasim::nic {

struct NicWiring {
  Transmitter& to_net;
  std::size_t longest_frame;
  std::uint64_t seed;
  bool skip_idle;
  // A design without an idle signal is always clocked, so the scheduler never falls quiet. While
  // its ports are still, this is called now and then with the NIC's own alarm out of the way.
  std::function<void()> on_ports_idle;
};

// A failed assertion or a broken rule throws fpga::RtlFault from the scheduler's callback.
class NicDevice final : public FrameSink {
 public:
  // `config.design` is a plug-in, and `name` its scope in the waveform. Throws
  // std::invalid_argument.
  NicDevice(fpga::RtlContext& rtl, Scheduler& scheduler, const std::string& name,
            const NicConfig& config, NicWiring wiring);
  ~NicDevice() override;

  void receive(Frame frame) override;
  // As ControlPort::submit.
  void control(std::string_view request, std::function<void(bool, const std::string&)> reply);

  // When a beat last moved.
  Time last_traffic() const;
  std::uint64_t cycles() const;
  std::uint64_t cycles_evaluated() const;
  // Those that it may still answer.
  void for_each_frame(const FrameVisitor& visit) const;
  Counters counters() const;

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace nicasim::nic
