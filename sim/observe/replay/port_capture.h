#pragma once

#include <array>
#include <bit>
#include <string>

#include "sim/core/counters.h"
#include "sim/models/fpga/counters.h"
#include "sim/observe/replay/records.h"
#include "sim/observe/trace/pcapng_writer.h"

namespace nicasim::replay {

// Counts the frames on an FPGA's four ports, and captures each in the cycle of its last beat.
class PortCapture final : public Encoder {
 public:
  // `file` may be null.
  PortCapture(const fpga::BridgeConfig& config, trace::PcapngWriter* file)
      : period_(config.clock_period), file_(file) {
    for (const Kind kind : {Kind::kFromHost, Kind::kFromNet, Kind::kToHost, Kind::kToNet}) {
      Port& port = ports_[index_of(kind)];
      port.name = port_of(kind);
      if (file_ != nullptr) port.interface = file_->add_interface(config.name + "." + port.name);
    }
  }

  Counters counters() const {
    const auto frames = [this](Kind kind) { return ports_[index_of(kind)].frames; };
    return counters_of(fpga::PortCounters{.from_host = frames(Kind::kFromHost),
                                          .from_net = frames(Kind::kFromNet),
                                          .to_host = frames(Kind::kToHost),
                                          .to_net = frames(Kind::kToNet)});
  }

  void stop_capturing() { file_ = nullptr; }

  void passed(Cycle /*last*/) override {
    for (const Ended& ended : std::exchange(ended_, {})) {
      file_->write(ended.interface, ended.time, ended.frame);
    }
  }

 private:
  struct Port {
    std::string name;
    trace::PcapngWriter::Interface interface {};
    std::vector<std::uint8_t> bytes;
    std::uint64_t frames = 0;
  };

  struct Ended {
    trace::PcapngWriter::Interface interface;
    Time time;
    Frame frame;
  };

  static std::size_t index_of(Kind kind) {
    return static_cast<std::size_t>(kind) - static_cast<std::size_t>(Kind::kFromHost);
  }

  void write(const Record& record) override {
    if (record.kind < Kind::kFromHost || record.kind > Kind::kToNet) return;
    Port& port = ports_[index_of(record.kind)];
    const fpga::Beat beat = decode_beat(record.body);
    port.frames += beat.last;
    if (file_ == nullptr) return;
    wire::ByteWriter(port.bytes).put(std::span(beat.data).first(std::bit_width(beat.keep)));
    if (beat.last == 0) return;
    ended_.push_back({port.interface,
                      period_ * record.cycle,
                      {.bytes = std::exchange(port.bytes, {}), .id = beat.id}});
  }

  Time period_;
  trace::PcapngWriter* file_;
  std::array<Port, 4> ports_;
  std::vector<Ended> ended_;
};

}  // namespace nicasim::replay
