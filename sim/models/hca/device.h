// What all the programs on a host share of its adapter.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <set>
#include <string_view>

#include "sim/models/hca/completion_queue.h"
#include "sim/models/hca/config.h"
#include "sim/models/hca/delay_line.h"
#include "sim/models/hca/diagnostics.h"
#include "sim/models/hca/directory.h"
#include "sim/models/hca/management.h"
#include "sim/models/hca/memory.h"
#include "sim/models/hca/port.h"
#include "sim/models/hca/work_queue.h"

namespace nicasim::hca {

class QueuePair;

class Device : private Transport {
 public:
  // Throws std::invalid_argument for a configuration that cannot work.
  Device(Scheduler& time, HcaConfig settings, PortWiring wiring,
         std::shared_ptr<ProcessTable> table = std::make_shared<ProcessTable>());

  // Raises the port's events for what has changed.
  void follow(const InterfaceState& interface);

  // The queue pair's new requests are fetched after the doorbell and PCIe delays.
  void ring_doorbell(const QueuePair& qp);
  // Gives the queue pair turns at the port until it has nothing to send.
  void activate(QueuePair& qp);
  // Does the same once a read of host memory has returned, and says when that will be.
  Time activate_after_dma_read(const QueuePair& qp);
  // For a queue pair that is destroyed: behind a paused port its turn might never come.
  void deactivate(const QueuePair& qp);

  // Payload on its way to host memory holds back the completions behind it.
  void charge_dma_write(std::size_t bytes);
  void complete(const std::shared_ptr<CompletionSink>& cq, abi::CompletionEntry entry,
                bool solicited = false);
  // For a queue pair that is reset or destroyed. The driver removes them from their CQs, and needs
  // to see them to free their slots in an SRQ.
  void recall_completions(const QueuePair& qp);
  // PCIe keeps its order, so nothing reaches the host before the completions that were ahead of it.
  template <typename Action>
  void after_completions(Action action) {
    if (completions_.size() == 0) return action();
    completions_.push(scheduler.now(), {.follower = std::move(action)});
  }

  // Throws Refusal.
  void set_membership(const wire::IpAddress& group, QueuePair& qp, bool member);

  void send_management(ManagementDatagram datagram);
  // A packet of the adapter's own, which goes before those of queue pairs. If too many wait, it is
  // dropped and counted.
  void send_own(OutgoingPacket packet);
  std::uint64_t own_packets_waiting() const { return own_packets_.size(); }

  void add_waiting_packets(PacketsInFlight& packets) const;

  // Opens or creates the domain that `file` names, as open(2) would. Throws Refusal.
  std::shared_ptr<XrcDomain> open_xrc_domain(UniqueFd file, int flags);

  Scheduler& scheduler;
  const HcaConfig config;
  const std::shared_ptr<ProcessTable> processes;
  Diagnostics diagnostics;
  KeyDirectory keys;
  Directory<QueuePair> queue_pairs;
  Directory<SharedReceiveQueue> shared_queues;
  std::map<std::string_view, std::uint32_t> handle_counts;  // of each kind, over all clients
  std::uint64_t device_memory_in_use = 0;
  std::set<EventChannel*> port_listeners;
  Port port;
  ManagementHandler management_handler;
  // What programs read from CLOCK_REALTIME, in nanoseconds.
  std::function<std::uint64_t()> time_of_day;

 private:
  struct PostedCompletion {
    std::weak_ptr<CompletionSink> cq;
    abi::CompletionEntry entry;
    bool solicited;
    std::function<void()> follower;  // in place of a completion
  };

  std::optional<OutgoingPacket> next_packet(PrioritySet open) override;
  void deliver(const IncomingPacket& packet) override;
  void deliver_management(const IncomingPacket& packet);
  PortWiring in_order(PortWiring wiring);
  void write_completion(const PostedCompletion& posted);

  // Queue pairs are held by number, because they may be destroyed while they wait.
  PriorityQueues<std::uint32_t> active_;
  DelayLine<std::uint32_t> doorbells_;
  DelayLine<std::uint32_t> dma_reads_;
  DelayLine<PostedCompletion> completions_;
  Time dma_writes_end_{};
  PriorityQueues<OutgoingPacket> own_packets_;
  std::uint32_t management_psn_ = 0;
  std::map<wire::IpAddress, std::set<std::uint32_t>> groups_;
  std::map<std::pair<dev_t, ino_t>, std::weak_ptr<XrcDomain>> xrc_domains_;
};

}  // namespace nicasim::hca
