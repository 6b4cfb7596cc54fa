// What all the programs on a host share of its adapter.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <set>

#include "sim/hca/completion_queue.h"
#include "sim/hca/config.h"
#include "sim/hca/delay_line.h"
#include "sim/hca/departed.h"
#include "sim/hca/diagnostics.h"
#include "sim/hca/directory.h"
#include "sim/hca/management.h"
#include "sim/hca/memory.h"
#include "sim/hca/port.h"
#include "sim/hca/work_queue.h"

namespace nicasim::hca {

class QueuePair;

class Device : private Transport {
 public:
  // Throws std::invalid_argument for a configuration that cannot work.
  Device(Scheduler& time, HcaConfig settings, PortWiring wiring);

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
  void complete(const std::shared_ptr<CompletionSink>& cq, abi::Handle queue,
                const ibv_wc& completion, bool solicited = false);
  void discard_completions(std::uint32_t qp_number);

  // Throws Refusal.
  void set_membership(const wire::IpAddress& group, const QueuePair& qp, bool member);
  bool is_in_a_group(const QueuePair& qp) const;
  void leave_all_groups(const QueuePair& qp);

  void send_management(ManagementDatagram datagram);
  // A packet of the adapter's own, which goes before those of queue pairs. If too many wait, it is
  // dropped and counted.
  void send_own(OutgoingPacket packet);
  std::uint64_t own_packets_waiting() const { return own_packets_.size(); }

  std::shared_ptr<Waker> waker_of(pid_t process);
  // Opens or creates the domain that `file` names, as open(2) would. Throws Refusal.
  std::shared_ptr<XrcDomain> open_xrc_domain(UniqueFd file, int flags);

  Scheduler& scheduler;
  const HcaConfig config;
  Diagnostics diagnostics;
  KeyDirectory keys;
  Directory<QueuePair> queue_pairs;
  DepartedQueuePairs departed;
  Directory<SharedReceiveQueue> shared_queues;
  std::map<std::size_t, std::uint32_t> handle_counts;  // of each kind, over all clients
  Port port;
  ManagementHandler management_handler;
  std::function<void(pid_t)> contact_handler = [](pid_t /*process*/) {};

 private:
  struct PostedCompletion {
    std::weak_ptr<CompletionSink> cq;
    abi::CompletionEntry entry;
    bool solicited;
  };

  std::optional<OutgoingPacket> next_packet(PrioritySet open) override;
  void deliver(const IncomingPacket& packet) override;
  void deliver_management(const IncomingPacket& packet);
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
  std::map<pid_t, std::weak_ptr<Waker>> wakers_;
  std::map<std::pair<dev_t, ino_t>, std::weak_ptr<XrcDomain>> xrc_domains_;
};

}  // namespace nicasim::hca
