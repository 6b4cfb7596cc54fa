// What a timeline has gathered so far.
#pragma once

#include <deque>
#include <map>
#include <string>

#include "sim/observe/report/packet_traces.h"
#include "sim/observe/report/series.h"

namespace nicasim::report {

inline const char* name_of(hw::Step step) {
  constexpr std::array kNames{"entered",   "judged", "arrived", "consumed", "emitted",
                              "forwarded", "built",  "sent",    "left",     "none"};
  return kNames.at(static_cast<std::size_t>(step));
}

// A place where packets are seen, and what becomes of them there.
struct Point {
  std::string place;  // a link or an FPGA
  std::string name;   // as in stats.json
  std::string step;   // "link", or a hw::Step
  std::string note;   // what a scripted fault did
  bool drop;
  Series* drops = nullptr;  // once there is one
};

struct LinkUse {
  std::string name;
  std::uint64_t gigabits_per_second;
  Series& wire_bytes;
  std::uint64_t delivered = 0;
};

struct QueueUse {
  std::string name;
  Series& beats;
  std::int64_t level = 0;
};

// The packets that entered an FPGA one way, bypassed or met one ikernel, and left one way.
struct Route {
  std::string name;
  Time clock_period;
  Series& cycles;
  Histogram histogram;
  // Summed over the packets: the cycles up to each step from the one before.
  std::array<std::uint64_t, static_cast<std::size_t>(hw::Step::kNone)> cycles_until{};
};

struct TimelineData {
  SeriesSet series;
  std::deque<Point> points;
  std::deque<LinkUse> links;
  std::deque<QueueUse> queues;
  std::deque<Route> routes;
  std::map<std::string, Time> clock_periods;  // of each FPGA
  PacketTraces traces;

  std::uint32_t add_point(Point point) {
    points.push_back(std::move(point));
    return points.size() - 1;
  }

  void count_drop(std::uint32_t point, Time time) {
    Series*& drops = points[point].drops;
    if (drops == nullptr) drops = &series.make();
    series.add(*drops, time, 1);
  }
};

// The text of timeline.json. It ends the following of packets.
std::string to_json(TimelineData& data);

}  // namespace nicasim::report
