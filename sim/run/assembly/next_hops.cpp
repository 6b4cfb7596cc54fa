#include "sim/run/assembly/next_hops.h"

#include <algorithm>

#include "sim/core/log.h"
#include "sim/wire/datagram.h"

namespace nicasim::testbed {
namespace {

using namespace std::chrono_literals;

constexpr auto kTrustedFor = 1s;
constexpr auto kRetryInterval = 2ms;
constexpr auto kSearchLimit = 3s;  // as long as Linux asks
constexpr std::uint64_t kMostHeldFrames = 4096;

}  // namespace

NextHops::NextHops(Scheduler& scheduler, Transmitter& wire, std::string host, Lookup lookup)
    : scheduler_(scheduler),
      wire_(wire),
      host_(std::move(host)),
      lookup_(std::move(lookup)),
      retry_(scheduler.make_timeout([this] { continue_searches(); })) {}

Counters NextHops::counters() const {
  return counters_of(
      NextHopCounters{.held = held_, .no_answer = unanswered_, .queue_full = overflows_});
}

void NextHops::send(Frame frame, Time departure) {
  const auto datagram = wire::parse_datagram(frame.bytes);
  if (!datagram || datagram->envelope.destination_mac != kUnresolved) {
    return wire_.send(std::move(frame), departure);
  }
  const Destination destination{datagram->envelope.vlan, datagram->envelope.destination};
  // A frame must not overtake those that wait.
  const auto mac = searches_.contains(destination) ? std::nullopt : find(destination);
  if (!mac) return hold(destination, std::move(frame));
  send_to(*mac, std::move(frame), departure);
}

std::optional<wire::MacAddress> NextHops::find(const Destination& destination) {
  const auto now = WallClock::now();
  const auto entry = known_.find(destination);
  if (entry != known_.end() && now < entry->second.expiry) return entry->second.mac;
  const auto mac = lookup_(destination.first, destination.second);
  if (mac) known_[destination] = {*mac, now + kTrustedFor};
  return mac;
}

void NextHops::hold(const Destination& destination, Frame frame) {
  if (held_ == kMostHeldFrames) {
    ++overflows_;
    return;
  }
  ++held_;
  searches_.try_emplace(destination, Search{.deadline = WallClock::now() + kSearchLimit})
      .first->second.frames.push_back(std::move(frame));
  if (!retry_->pending()) retry_->set(scheduler_.now() + kRetryInterval);
}

void NextHops::continue_searches() {
  for (auto entry = searches_.begin(); entry != searches_.end();) {
    entry = settle(entry->first, entry->second) ? searches_.erase(entry) : std::next(entry);
  }
  if (!searches_.empty()) retry_->set(scheduler_.now() + kRetryInterval);
}

bool NextHops::settle(const Destination& destination, Search& search) {
  if (const auto mac = find(destination)) {
    for (Frame& frame : search.frames) send_to(*mac, std::move(frame), scheduler_.now());
  } else if (WallClock::now() >= search.deadline) {
    unanswered_ += search.frames.size();
    log("{} cannot reach {}: nobody answers {}", host_, destination.second.to_string(),
        destination.second.is_v4() ? "ARP" : "neighbour discovery");
  } else {
    return false;
  }
  held_ -= search.frames.size();
  return true;
}

void NextHops::send_to(const wire::MacAddress& mac, Frame frame, Time departure) {
  std::ranges::copy(mac.bytes, frame.bytes.begin());
  wire_.send(std::move(frame), departure);
}

}  // namespace nicasim::testbed
