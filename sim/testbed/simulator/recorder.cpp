#include "sim/testbed/simulator/recorder.h"

#include <exception>

#include "sim/core/log.h"
#include "sim/traffic/summary.h"

namespace nicasim::testbed {

Recorder::Recorder(const Outputs& outputs, const RunDirectory& directory,
                   std::span<const traffic::Flow> flows)
    : outputs_(outputs),
      directory_(directory),
      flows_(flows),
      instruments_(outputs.instruments, directory.path()) {
  if (outputs.pcap) capture_.emplace(directory.capture_file());
  if (outputs.timeline) timeline_.emplace();
}

void Recorder::capture(fabric::Link& link, const std::string& name) {
  if (timeline_) timeline_->follow(link, name);
  instruments_.watch(link, name);
  if (!capture_) return;
  using Fate = fabric::Link::Fate;
  const auto delivered = capture_->add_interface(name);
  const auto dropped = link.has_faults() ? capture_->add_interface(name + ".dropped") : delivered;
  link.observe([=, this](const Frame& frame, Time arrival, Fate fate, std::string_view fault) {
    if (fate == Fate::kDelivered) capture_->write(delivered, arrival, frame, fault);
    if (fate == Fate::kDropped) capture_->write(dropped, arrival, frame, fault);
  });
}

void Recorder::follow(fpga::FpgaDevice& fpga, const std::string& name) {
  if (timeline_) timeline_->follow(fpga, name);
}

void Recorder::flush() {
  instruments_.flush();
  if (capture_) capture_->flush();
}

// Tries every step, so that one failure does not cost the other files.
void Recorder::record(const std::function<void()>& simulate,
                      const std::function<Stats()>& collect_stats) {
  instruments_.start();
  std::exception_ptr first_failure;
  const auto attempt = [&](const auto& step) {
    try {
      step();
    } catch (const std::exception&) {
      if (!first_failure) first_failure = std::current_exception();
    }
  };
  attempt(simulate);
  attempt([&] { instruments_.close(); });
  std::optional<Stats> stats;
  if (outputs_.directory || !flows_.empty()) attempt([&] { stats = collect_stats(); });
  if (stats && !flows_.empty()) {
    attempt([&] { log_line(traffic::summarise(flows_, stats->counters)); });
  }
  if (stats && outputs_.directory) attempt([&] { write_stats(directory_.stats_file(), *stats); });
  if (capture_) attempt([&] { capture_->close(); });
  if (timeline_) attempt([&] { timeline_->write(directory_.path()); });
  if (first_failure) std::rethrow_exception(first_failure);
}

}  // namespace nicasim::testbed
