// One open device: the objects that a program has made, and the verbs that make them.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "driver/abi/verbs_commands.h"
#include "sim/hca/device.h"

namespace nicasim::hca {

// The descriptors that come with a command, and those that go with its reply.
struct Descriptors {
  std::vector<UniqueFd> received;
  std::vector<UniqueFd> to_send;
};

class Client {
 public:
  Client(Device& device, pid_t process) : device_(device), process_id_(process) {}
  Client(const Client&) = delete;
  ~Client();

  bool is_open() const { return process_ != nullptr; }
  pid_t process_id() const { return process_id_; }
  void ring(const abi::Doorbell& doorbell);

  // Each throws Refusal. Open must come first.
  abi::Open::Reply execute(const abi::Open& command, Descriptors& fds);
  abi::Done execute(const abi::Destroy& command, Descriptors& fds);
  abi::QueryStatus::Reply execute(const abi::QueryStatus& command, Descriptors& fds) const;
  abi::Created execute(const abi::AllocatePd& command, Descriptors& fds);
  abi::Created execute(const abi::RegisterMemory& command, Descriptors& fds);
  abi::Done execute(const abi::Prefetch& command, Descriptors& fds);
  abi::Created execute(const abi::AllocateWindow& command, Descriptors& fds);
  abi::CreateAddress::Reply execute(const abi::CreateAddress& command, Descriptors& fds);
  abi::Created execute(const abi::CreateChannel& command, Descriptors& fds);
  abi::CreatedQueue execute(const abi::CreateCq& command, Descriptors& fds);
  abi::CreatedQueue execute(const abi::ResizeCq& command, Descriptors& fds);
  abi::Created execute(const abi::OpenXrcDomain& command, Descriptors& fds);
  abi::CreatedQueue execute(const abi::CreateSrq& command, Descriptors& fds);
  std::uint32_t execute(const abi::ModifySrq& command, Descriptors& fds);
  abi::CreateQp::Reply execute(const abi::CreateQp& command, Descriptors& fds);
  abi::Created execute(const abi::OpenXrcQp& command, Descriptors& fds);
  abi::Done execute(const abi::ModifyQp& command, Descriptors& fds);
  ibv_qp_attr execute(const abi::QueryQp& command, Descriptors& fds);
  abi::Done execute(const abi::SetMembership& command, Descriptors& fds);

  // What the log calls a modification, as in "qp 17: RTR".
  std::string name_of(const abi::ModifyQp& command) const;

 private:
  // The address itself travels in each request.
  struct AddressHandle {
    std::shared_ptr<ProtectionDomain> domain;
  };

  // An object holds those it needs, so one with another holder than this table is in use.
  template <typename... Kinds>
  using AnyOf = std::variant<std::shared_ptr<Kinds>...>;
  using Object = AnyOf<ProtectionDomain, MemoryKey, AddressHandle, EventChannel, CompletionQueue,
                       XrcDomain, SharedReceiveQueue, QueuePair>;

  template <typename Kind>
  const std::shared_ptr<Kind>* find(abi::Handle handle) const;
  template <typename Kind>
  const std::shared_ptr<Kind>& get(abi::Handle handle) const;
  template <typename Kind>
  abi::Handle add(std::shared_ptr<Kind> object);
  void remove(abi::Handle handle);
  // For the object that the next add() will name.
  EventSource next_event_source() const { return {events_, next_handle_}; }

  Device& device_;
  pid_t process_id_;
  std::shared_ptr<Process> process_;
  std::shared_ptr<EventChannel> events_;
  std::map<abi::Handle, Object> objects_;
  abi::Handle next_handle_ = 1;
};

}  // namespace nicasim::hca
