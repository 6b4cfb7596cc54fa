#pragma once

#include <set>

#include "driver/card/device.h"
#include "driver/manager/host_port.h"

namespace nicasim::manager {

// The card as a VM has it: every request is forwarded to the host's manager.
class HostDevice final : public card::Device {
 public:
  // Waits for the host for up to `timeout`, as does each later request.
  HostDevice(const std::string& port, const vm::Identity& identity, HostPort::Timeout timeout);

  // Tells the host that this VM still runs, and finds out whether the host has given it up.
  void keep_alive();
  void shut_down();

  card::Card* card() override { return nullptr; }
  std::vector<abi::SlotRecord> list_slots() override;

  // The host chooses the class.
  card::InstanceId create_instance(const card::Uuid& ikernel, std::uint32_t log_dram_size,
                                   card::ClassSet classes) override;
  void destroy_instance(card::InstanceId instance) override;
  // The protocol cannot say that a register is not there.
  std::optional<std::uint32_t> access(card::InstanceId instance, std::uint32_t address,
                                      std::optional<std::uint32_t> value) override;

  card::FlowIds attach(card::InstanceId instance, card::Endpoint endpoint) override;
  void detach(card::InstanceId instance, card::Endpoint endpoint) override;
  const std::map<std::uint64_t, card::Flow>& flows() const override { return flows_; }

  // The host knows the VM's addresses, and is told only the queue pair.
  card::RingId create_ring(card::InstanceId instance,
                           const card::RingDestination& destination) override;
  void set_credit_limit(card::RingId ring, std::uint16_t limit) override;
  void destroy_ring(card::RingId ring) override;
  const std::map<card::RingId, card::Ring>& rings() const override { return rings_; }

 private:
  template <typename Reply = abi::EmptyReply>
  Reply call(vm::Opcode opcode, std::span<const std::byte> request = {});
  template <typename Handle>
  void release(vm::Opcode opcode, Handle handle);
  void introduce(const vm::Identity& identity, HostPort::Timeout timeout);

  HostPort port_;
  HostPort::Timeout reply_timeout_;
  std::set<card::InstanceId> instances_;
  std::map<std::uint64_t, card::Flow> flows_;
  std::map<card::RingId, card::Ring> rings_;
};

}  // namespace nicasim::manager
