#include "sim/testbed/simulator/simulator.h"

#include <sys/resource.h>
#include <sys/socket.h>

#include <algorithm>
#include <cstring>
#include <stdexcept>

#include "driver/abi/unix_socket.h"
#include "sim/core/log.h"
#include "sim/core/systemc_scheduler.h"
#include "sim/testbed/signals.h"
#include "sim/testbed/simulator/nic_node.h"
#include "sim/testbed/simulator/node.h"
#include "sim/testbed/simulator/program_clock.h"

namespace nicasim::testbed {
namespace {

// The far end of a lone host's cable.
class LooseEnd : public FrameSink {
 public:
  void receive(Frame /*frame*/) override {}
};

void join(auto& one, auto& other) {
  one.to_net().connect(other.from_net());
  other.to_net().connect(one.from_net());
}

// Each open device and completion channel of each program costs descriptors here.
void raise_descriptor_limit() {
  rlimit limit{};
  if (::getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  ::setrlimit(RLIMIT_NOFILE, &limit);
}

class Simulator {
 public:
  Simulator(const TestbedConfig& config, const Outputs& outputs, const RunDirectory& directory,
            Connections connections, UniqueFd launcher)
      : config_(config),
        launcher_(std::move(launcher)),
        clock_(config.simulated_clock ? std::make_unique<ProgramClock>(directory.clock_file())
                                      : nullptr),
        scheduler_(config.uplink ? Pacing::kRealTime : Pacing::kWall, clock_.get()),
        recorder_(outputs, directory, config.flows) {
    const NodeContext context{config, directory, scheduler_, frame_numbers_, recorder_};
    std::vector<NetworkStack>& stacks = connections.stacks;
    for (std::size_t index = 0; index < config.hosts.size(); ++index) {
      nodes_.push_back(std::make_unique<Node>(
          context, index, stacks.empty() ? std::nullopt : std::optional(std::move(stacks[index]))));
      if (clock_)
        nodes_.back()->hca().on_contact(std::bind_front(&ProgramClock::await, clock_.get()));
    }
    for (std::size_t index = 0; index < config.nics.size(); ++index) {
      nics_.push_back(std::make_unique<NicNode>(context, index, [this] { use_any_lull(); }));
    }
    if (connections.uplink) {
      nodes_[0]->plug_into(context, std::move(*connections.uplink));
    } else if (!nics_.empty()) {
      join(*nodes_[0], *nics_[0]);
    } else if (nodes_.size() == 1) {
      nodes_[0]->to_net().connect(loose_end_);
    } else {
      join(*nodes_[0], *nodes_[1]);
    }
  }

  void run() {
    recorder_.record([this] { serve_launcher(); }, [this] { return stats(); });
    report_idle_faults();
  }

 private:
  enum class Drain { kNone, kBacklog, kHardware };

  void serve_launcher() {
    const auto launcher_watch = scheduler_.watch(launcher_.get(), [this] { obey_launcher(); });
    const auto signal_watch = scheduler_.watch(signals_.fd(), [this] {
      if (const int signal = signals_.take(); signal != 0 && signal != SIGCHLD) {
        throw std::runtime_error(fmt::format("the simulator received {}", signal_name(signal)));
      }
    });
    tell_launcher(SimulatorMessage::kStarted);
    scheduler_.run_until([this] {
      use_any_lull();
      return stopping_;
    });
  }

  void use_any_lull() {
    if (drain_ != Drain::kNone) follow_drain();
    if (scheduler_.quiet()) recorder_.flush();
  }

  // A NIC's clock may keep the time running, so there its traffic tells.
  Time busy_time() const {
    Time time = nics_.empty() ? scheduler_.now() - scheduler_.time_slept() : Time(0);
    for (const auto& nic : nics_) time = std::max(time, nic->device().last_traffic());
    return time;
  }

  void tell_launcher(SimulatorMessage::Kind kind) {
    SimulatorMessage message{kind, busy_time(), scheduler_.now()};
    for (const auto& node : nodes_) message.cycles_evaluated += node->cycles_evaluated();
    for (const auto& nic : nics_) message.cycles_evaluated += nic->device().cycles_evaluated();
    send_with_fds(launcher_.get(), bytes_of(message));
  }

  void obey_launcher() {
    SimulatorMessage message{};
    if (::recv(launcher_.get(), &message, sizeof message, 0) <= 0) {
      stopping_ = true;
    } else if (message.kind == SimulatorMessage::kDrain) {
      start_drain();
    } else if (message.kind == SimulatorMessage::kDescribe) {
      describe_queue_pairs();
    } else if (message.kind == SimulatorMessage::kReportProgress) {
      tell_launcher(SimulatorMessage::kProgress);
    }
  }

  void describe_queue_pairs() {
    for (const auto& node : nodes_) {
      for (const std::string& line : node->hca().describe_queue_pairs()) log_line(line);
      for (const std::string& line : node->traffic().describe()) log_line(line);
    }
    tell_launcher(SimulatorMessage::kDescribed);
  }

  void start_drain() {
    drain_ = Drain::kBacklog;
    backlog_ends_.clear();
    for (const auto& node : nodes_) {
      node->traffic().stop_endless_flows();
      if (KernelPort* const port = node->kernel()) {
        backlog_ends_[port] = port->backlog() + port->frames_taken();
      }
    }
  }

  void follow_drain() {
    if (drain_ == Drain::kBacklog) {
      for (const auto& [port, end] : backlog_ends_) {
        if (port->frames_taken() < end) return;
      }
      if (!std::ranges::all_of(nodes_, &Node::traffic_finished)) return;
      drain_ = Drain::kHardware;
      tell_launcher(SimulatorMessage::kBacklogSent);
    }
    if (!scheduler_.quiet()) return;
    for (const auto& [port, end] : backlog_ends_) {
      if (port->backlog() != 0) return;
    }
    drain_ = Drain::kNone;
    tell_launcher(SimulatorMessage::kDrained);
  }

  // A test whose fault never happened has shown nothing.
  void report_idle_faults() {
    Counters total;
    for (const auto& node : nodes_) {
      for (const auto& [name, count] : node->network_counters()) total[name] += count;
    }
    for (const auto& nic : nics_) {
      for (const auto& [name, count] : nic->to_net().counters()) total[name] += count;
    }
    for (const fabric::FaultRule& rule : config_.faults) {
      if (total["faults." + rule.name + ".struck"] != 0) continue;
      log("the fault {} struck no frame; {} matched it", rule.name,
          total["faults." + rule.name + ".matched"]);
    }
  }

  Stats stats() {
    Stats stats{.simulated_time = scheduler_.now()};
    for (const auto& node : nodes_) node->add_stats(stats);
    for (const auto& nic : nics_) nic->add_stats(stats);
    return stats;
  }

  const TestbedConfig& config_;
  UniqueFd launcher_;
  Signals signals_;

  std::unique_ptr<ProgramClock> clock_;
  SystemcScheduler scheduler_;
  Recorder recorder_;
  fabric::FrameNumbers frame_numbers_;
  LooseEnd loose_end_;
  std::vector<std::unique_ptr<Node>> nodes_;
  std::vector<std::unique_ptr<NicNode>> nics_;

  Drain drain_ = Drain::kNone;
  std::map<KernelPort*, std::uint64_t> backlog_ends_;
  bool stopping_ = false;
};

}  // namespace

void simulate(const TestbedConfig& config, const Outputs& outputs, const RunDirectory& directory,
              Connections connections, UniqueFd launcher) {
  raise_descriptor_limit();
  Simulator(config, outputs, directory, std::move(connections), std::move(launcher)).run();
}

}  // namespace nicasim::testbed
