// The host's end of the VM protocol on one connection. It does no I/O and never waits.
#pragma once

#include <optional>
#include <span>

#include "driver/manager/manager.h"
#include "driver/manager/request_reader.h"
#include "driver/manager/vm_protocol.h"

namespace nicasim::manager {

// The connection is to the hypervisor, and outlasts the guest's reboots. So each introduction
// begins a new life, and frees what the last one owned.
class VmSession {
 public:
  VmSession(Manager& manager, const Vm& vm, Log log);
  VmSession(const VmSession&) = delete;
  VmSession& operator=(const VmSession&) = delete;

  // As those of Session.
  void receive(std::span<const std::byte> bytes) { reader_.append(bytes, {}); }
  std::optional<Bytes> next_reply();
  void close();

  // Whether silence would now mean that the guest has stalled.
  bool expects_input() const;
  void close_as_stalled();

 private:
  Bytes serve(const Request& request);
  void introduce(const vm::Identity& identity);

  Manager& manager_;
  const Client client_;
  Responder responder_;
  RequestReader reader_;
  bool introduced_ = false;
  bool counted_rings_ = false;
  bool sends_keep_alives_ = false;
};

}  // namespace nicasim::manager
