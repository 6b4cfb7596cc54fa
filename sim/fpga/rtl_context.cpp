#include "sim/fpga/rtl_context.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <verilated.h>
#include <verilated_fst_c.h>

#include <system_error>

#include "driver/abi/unique_fd.h"
#include "sim/fpga/runtime/hooks.h"

namespace nicasim::fpga {

RtlContext::RtlContext(std::optional<std::filesystem::path> waves)
    : verilated_(std::make_unique<VerilatedContext>()) {
  verilated_->threads(1);
  if (!waves) return;

  // Verilator would not say that it failed.
  path_ = *waves;
  if (!UniqueFd(::open(path_.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666))) {
    throw std::system_error(errno, std::generic_category(), "cannot write " + path_.string());
  }
  verilated_->traceEverOn(true);
  waves_ = std::make_unique<VerilatedFstC>();
  // Verilator would take these from a model, and there is none yet.
  waves_->set_time_unit("1ps");
  waves_->set_time_resolution("1ps");
}

RtlContext::~RtlContext() {
  activate();
  close_waves();
}

VerilatedContext& RtlContext::activate() {
  Verilated::threadContextp(verilated_.get());
  return *verilated_;
}

void RtlContext::add(Model& model) {
  if (!tracing()) return;
  if (waves_->isOpen()) throw std::logic_error("an FPGA cannot join a waveform that has begun");
  model.trace(*waves_);
  has_models_ = true;
}

bool RtlContext::begin_edge(Time time, Time period) {
  if (tracing() && time > edge_) {
    dump_edge();
    edge_ = time;
    period_ = period;
  }
  verilated_->time(time.count());
  return tracing() && time == edge_;
}

void RtlContext::dump_edge() {
  if (!waves_->isOpen()) waves_->open(path_.c_str());
  waves_->dump(static_cast<std::uint64_t>(edge_.count()));
  for (Model* model : raised_) model->fall();
  raised_.clear();
  waves_->dump(static_cast<std::uint64_t>((edge_ + period_ / 2).count()));
}

void RtlContext::close_waves() {
  if (!tracing()) return;
  if (has_models_) {
    dump_edge();
  } else {
    std::error_code ignored;
    std::filesystem::remove(path_, ignored);
  }
  waves_.reset();
}

void RtlContext::check(Cycle cycle) {
  if (!verilated_->gotError()) return;
  verilated_->gotError(false);
  const std::optional<std::string> failure = take_rtl_failure();
  if (failure && !std::exchange(faulted_, true)) {
    throw RtlFault(fmt::format("RTL fault in cycle {}: {}", cycle, *failure));
  }
}

}  // namespace nicasim::fpga
