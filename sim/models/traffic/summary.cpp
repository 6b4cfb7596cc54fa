#include "sim/models/traffic/summary.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <vector>

#include "sim/models/traffic/counters.h"

namespace nicasim::traffic {
namespace {

// Jain's index: 1 if all are equal, and 1/n if one has everything.
double fairness_of(const std::vector<double>& rates) {
  double sum = 0;
  double squares = 0;
  for (const double rate : rates) {
    sum += rate;
    squares += rate * rate;
  }
  return sum * sum / (static_cast<double>(rates.size()) * squares);
}

}  // namespace

std::string summarise(std::span<const Flow> flows, Counters& counters) {
  std::uint64_t total_bytes = 0;
  std::vector<std::uint64_t> times;
  std::vector<double> rates;
  for (const Flow& flow : flows) {
    const std::string prefix = fmt::format("{}.{}.", kFlowsGroup, flow.name);
    const auto time = counters.find(prefix + "completion_time_ps");
    // An endless flow may have been stopped before its start.
    if (time == counters.end() || time->second == 0) continue;
    const std::uint64_t bytes = counters[prefix + "bytes"];
    const std::uint64_t checked = counters[prefix + "checked_by." + flow.to.host];
    if (checked != bytes) {
      throw std::runtime_error(fmt::format("flow {}: {} bytes were completed, but {} reached {}",
                                           flow.name, bytes, checked, flow.to.host));
    }
    total_bytes += bytes;
    times.push_back(time->second);
    rates.push_back(static_cast<double>(bytes) / static_cast<double>(time->second));
  }

  counters.merge(counters_of(
      TrafficCounters{.flows = flows.size(), .finished = times.size(), .bytes = total_bytes}));
  std::string finished = fmt::format("{} of {} flows finished", times.size(), flows.size());
  if (times.empty()) return finished;

  std::ranges::sort(times);
  const auto percentile = [&](std::size_t share) {
    return times[(share * times.size() + 99) / 100 - 1];
  };
  const double fairness = fairness_of(rates);
  counters.merge(counters_of(CompletionCounters{
      .least = times.front(),
      .median = percentile(50),
      .p99 = percentile(99),
      .most = times.back(),
      .fairness_ppm = static_cast<std::uint64_t>(std::llround(fairness * 1e6))}));
  return fmt::format("{}, in {} to {} of simulated time; {} bytes checked, Jain's index {:.3f}",
                     finished, format_time(Time(times.front())), format_time(Time(times.back())),
                     total_bytes, fairness);
}

}  // namespace nicasim::traffic
