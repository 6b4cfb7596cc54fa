// Turn what links, switches and FPGAs report into the data of a timeline.
#pragma once

#include <map>
#include <optional>
#include <string_view>
#include <tuple>

#include "sim/models/fabric/link.h"
#include "sim/models/fabric/switch.h"
#include "sim/models/fpga/shell_events.h"
#include "sim/observe/report/timeline_data.h"

namespace nicasim::report {

class LinkFollower {
 public:
  LinkFollower(TimelineData& data, const std::string& name, std::uint64_t gigabits_per_second);

  void operator()(const Frame& frame, Time arrival, fabric::Link::Fate fate,
                  std::string_view fault);

 private:
  std::uint32_t point_of(fabric::Link::Fate fate, std::string_view fault);

  TimelineData& data_;
  LinkUse& use_;
  std::map<std::pair<fabric::Link::Fate, std::string>, std::uint32_t> points_;
};

class SwitchFollower {
 public:
  SwitchFollower(TimelineData& data, std::string name, std::vector<std::string> neighbours);

  void operator()(const fabric::Switch::Event& event);

 private:
  void follow_queue(const fabric::Switch::Event& event);

  TimelineData& data_;
  std::string name_;
  std::vector<std::string> neighbours_;
  std::vector<std::array<QueueUse*, wire::kPriorities>> queues_;  // by port
  std::map<std::pair<std::uint32_t, fabric::Switch::Event::Kind>, std::uint32_t> points_;
};

class FpgaFollower {
 public:
  FpgaFollower(TimelineData& data, const std::string& name, Time clock_period);

  void operator()(const fpga::ShellEvent& event);

 private:
  // What one kind of event does. `queue` is for those that always concern the same one.
  struct Effect {
    std::uint32_t point;
    int fills = 0;  // 1 or -1
    QueueUse* queue = nullptr;
  };

  const Effect& effect_of(const fpga::EventKind& kind);
  QueueUse& queue(const std::string& name);
  QueueUse& class_queue(hw::Way way, unsigned traffic_class);
  void track(PacketTrace& trace, const fpga::ShellEvent& event);
  void complete(PacketTrace& trace, const fpga::ShellEvent& sent);

  TimelineData& data_;
  std::string name_;
  Time period_;
  std::vector<std::optional<Effect>> effects_;  // by the kind's index
  std::map<std::string, QueueUse*> queues_;
  std::array<std::array<QueueUse*, hw::card::kClasses>, 2> class_queues_{};
  std::array<std::string, hw::monitor::kSources> ikernels_;
  std::map<std::tuple<hw::Way, unsigned, hw::Way>, Route*> routes_;
};

}  // namespace nicasim::report
