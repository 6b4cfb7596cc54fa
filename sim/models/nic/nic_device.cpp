#include "sim/models/nic/nic_device.h"

#include <algorithm>

#include "sim/core/log.h"
#include "sim/models/nic/control_port.h"
#include "sim/models/nic/streams.h"
#include "sim/rtl/nic/loader.h"
#include "sim/rtl/rtl_context.h"

namespace nicasim::nic {
namespace {

// Enough for synchronisers, and for vendors' FIFOs.
constexpr Cycle kResetCycles = 32;

}  // namespace

// Like the FPGA, the design runs behind simulated time by a batch that is no longer than its link's
// latency.
class NicDevice::Impl final : public fpga::Model {
 public:
  Impl(fpga::RtlContext& rtl, Scheduler& scheduler, const std::string& name,
       const NicConfig& config, NicWiring wiring)
      : rtl_(rtl),
        scheduler_(scheduler),
        period_(config.clock_period),
        batch_(std::max<Cycle>(1, wiring.to_net.latency() / period_)),
        skip_idle_(wiring.skip_idle),
        on_ports_idle_(std::move(wiring.on_ports_idle)),
        design_(load_plugin(config.design).make(rtl.activate(), name.c_str())),
        pins_(design_->ports(), config.roles),
        rx_(name, pins_.rx),
        tx_(name, pins_.tx,
            {period_, wiring.longest_frame, {config.stall_probability, wiring.seed}},
            wiring.to_net),
        control_(name, pins_),
        clock_(scheduler.make_alarm([this] { run(); })) {
    log("{}: {}", name, pins_.describe());
    drive_reset(true);
    fall();
    rtl.add(*this);
    plan();
  }

  ~Impl() override {
    rtl_.activate();
    rtl_.close_waves();
  }

  void receive(Frame frame) {
    wake();
    rx_.add(std::move(frame), cycles() + 1);
  }

  void control(std::string_view request, ControlPort::Reply reply) {
    wake();
    control_.submit(request, std::move(reply));
  }

  Time last_traffic() const { return period_ * last_beat_; }
  Cycle cycles() const { return scheduler_.now() / period_; }
  std::uint64_t cycles_evaluated() const { return evaluated_; }

  void for_each_frame(const FrameVisitor& visit) const { rx_.for_each_frame(visit); }

  Counters counters() const {
    Counters all = rx_.counters();
    all.merge(tx_.counters());
    return all;
  }

 private:
  void rise(Cycle now, bool reset) override {
    drive_clock(true);
    drive_reset(reset);
    if (reset) return;
    rx_.drive(now);
    tx_.drive(now);
    control_.drive(now);
  }

  void fall() override { drive_clock(false); }
  void trace(VerilatedFstC& waves) override { design_->trace(waves); }

  void drive_clock(bool high) {
    clock_is_high_ = high;
    for (const Pin& pin : pins_.clocks) pin.drive(high);
    design_->evaluate();
  }

  void drive_reset(bool active) {
    for (const Pin& pin : pins_.resets_high) pin.drive(active);
    for (const Pin& pin : pins_.resets_low) pin.drive(!active);
  }

  void step() {
    ++cycle_;
    ++evaluated_;
    const bool traced = rtl_.begin_edge(period_ * cycle_, period_);
    if (clock_is_high_) fall();
    if (cycle_ > kResetCycles) {
      if (!control_.empty()) note_activity(cycle_);
      const bool received = rx_.sample(cycle_);
      if (tx_.sample(cycle_) || received) note_activity(last_beat_ = cycle_);
      control_.sample(cycle_);
    }
    rise(cycle_, cycle_ < kResetCycles);
    if (traced) {
      design_->evaluate();  // so that what follows from the new inputs shows at the edge too
      rtl_.trace_edge(*this);
    }
    rtl_.check(cycle_);
  }

  void run() {
    rtl_.activate();
    while (cycle_ < cycles()) step();
    if (is_idle()) return rx_.forget_delivered();
    if (cycle_ >= last_activity_ + kInactiveCycles) on_ports_idle_();
    plan();
  }

  // The signal may take a few cycles to show what has just come in.
  bool is_idle() const {
    constexpr Cycle kSettlingCycles = 16;
    return skip_idle_ && pins_.idle.is_high() && cycle_ > last_activity_ + kSettlingCycles &&
           rx_.empty() && tx_.empty() && control_.empty();
  }

  void wake() {
    if (!clock_->pending()) {
      cycle_ = cycles();
      plan();
    }
    note_activity(cycles());
  }

  void note_activity(Cycle cycle) { last_activity_ = std::max(last_activity_, cycle); }

  // One waveform holds all models, so inside its window they take turns cycle by cycle.
  void plan() {
    clock_->set(period_ *
                std::clamp(rtl_.last_untraced_cycle(period_), cycle_ + 1, cycle_ + batch_));
  }

  fpga::RtlContext& rtl_;
  Scheduler& scheduler_;
  Time period_;
  Cycle batch_;
  bool skip_idle_;
  std::function<void()> on_ports_idle_;

  std::unique_ptr<Design> design_;
  Pinout pins_;
  RxStream rx_;
  TxStream tx_;
  ControlPort control_;
  std::unique_ptr<Alarm> clock_;

  bool clock_is_high_ = false;
  Cycle cycle_ = 0;
  Cycle last_beat_ = 0;
  Cycle last_activity_ = kResetCycles;  // a beat, an arrival or a register access
  std::uint64_t evaluated_ = 0;
};

NicDevice::NicDevice(fpga::RtlContext& rtl, Scheduler& scheduler, const std::string& name,
                     const NicConfig& config, NicWiring wiring)
    : impl_(std::make_unique<Impl>(rtl, scheduler, name, config, std::move(wiring))) {}

NicDevice::~NicDevice() = default;

void NicDevice::receive(Frame frame) {
  impl_->receive(std::move(frame));
}

void NicDevice::control(std::string_view request, ControlPort::Reply reply) {
  impl_->control(request, std::move(reply));
}

Time NicDevice::last_traffic() const {
  return impl_->last_traffic();
}

std::uint64_t NicDevice::cycles() const {
  return impl_->cycles();
}

std::uint64_t NicDevice::cycles_evaluated() const {
  return impl_->cycles_evaluated();
}

void NicDevice::for_each_frame(const FrameVisitor& visit) const {
  impl_->for_each_frame(visit);
}

Counters NicDevice::counters() const {
  return impl_->counters();
}

}  // namespace nicasim::nic
