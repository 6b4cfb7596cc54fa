#pragma once

#include <set>

#include "driver/card/device.h"
#include "driver/manager/host_port.h"

namespace nicasim::manager {

// The card as a VM has it: every request is forwarded to the host's manager.
class HostDevice final : public Device {
 public:
  // Waits for the host for up to `timeout`, as does each later request.
  HostDevice(const std::string& port, const vm::Identity& identity, HostPort::Timeout timeout);

  // Tells the host that this VM still runs, and finds out whether the host has given it up.
  void keep_alive();
  void shut_down();

  Card* card() override { return nullptr; }
  std::vector<abi::SlotRecord> list_slots() override;

  // The host chooses the class.
  InstanceId create_instance(const Uuid& ikernel, std::uint32_t log_dram_size,
                             ClassSet classes) override;
  void destroy_instance(InstanceId instance) override;
  // The protocol cannot say that a register is not there.
  std::optional<std::uint32_t> access(InstanceId instance, std::uint32_t address,
                                      std::optional<std::uint32_t> value) override;

  FlowIds attach(InstanceId instance, Endpoint endpoint) override;
  void detach(InstanceId instance, Endpoint endpoint) override;
  const std::map<std::uint64_t, Flow>& flows() const override { return flows_; }

  // The host knows the VM's addresses, and is told only the queue pair.
  RingId create_ring(InstanceId instance, const RingDestination& destination) override;
  void set_credit_limit(RingId ring, std::uint16_t limit) override;
  void destroy_ring(RingId ring) override;
  const std::map<RingId, Ring>& rings() const override { return rings_; }

 private:
  template <typename Reply = abi::EmptyReply>
  Reply call(vm::Opcode opcode, std::span<const std::byte> request = {});
  template <typename Handle>
  void release(vm::Opcode opcode, Handle handle);
  void introduce(const vm::Identity& identity, HostPort::Timeout timeout);

  HostPort port_;
  HostPort::Timeout reply_timeout_;
  std::set<InstanceId> instances_;
  std::map<std::uint64_t, Flow> flows_;
  std::map<RingId, Ring> rings_;
};

}  // namespace nicasim::manager
