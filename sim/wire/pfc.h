// Priority-based flow control (IEEE 802.1Qbb): its frames, and the timers that they set.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "sim/core/time.h"
#include "sim/wire/address.h"
#include "sim/wire/priority.h"

namespace nicasim::wire {

inline constexpr std::uint16_t kLongestPause = 0xffff;

// For each priority that it names, how many quanta to pause for. 0 ends a pause.
using PfcRequest = std::array<std::optional<std::uint16_t>, kPriorities>;

std::vector<std::uint8_t> build_pfc_frame(const MacAddress& source, const PfcRequest& request);
// Nothing for any other frame.
std::optional<PfcRequest> parse_pfc(Bytes frame);

// False if it only ends pauses.
bool asks_for_pause(const PfcRequest& request);

// A quantum is the time that 512 bits take.
constexpr Time pause_duration(std::uint16_t quanta, std::uint64_t gigabits_per_second) {
  return Time(std::uint64_t{quanta} * 512'000 / gigabits_per_second);
}

// What the far end has asked of one transmitter. A frame that has begun is always completed.
class PauseTimers {
 public:
  explicit PauseTimers(std::uint64_t gigabits_per_second = 100) : rate_(gigabits_per_second) {}

  void obey(const PfcRequest& request, Time now);

  bool paused(std::uint8_t priority, Time now) const { return now < ends_[priority]; }
  // In the past unless it is paused.
  Time end(std::uint8_t priority) const { return ends_[priority]; }

 private:
  std::uint64_t rate_;
  std::array<Time, kPriorities> ends_{};
};

}  // namespace nicasim::wire
