#include "driver/manager/session.h"

#include <fmt/core.h>

#include <cerrno>
#include <utility>

#include "driver/base/fixed_string.h"

namespace nicasim::manager {

Bytes serve_owner(Manager& manager, const Client& client, abi::Opcode opcode,
                  const Request& request) {
  switch (opcode) {
    case abi::Opcode::kDestroy:
      manager.destroy(client, decode<abi::InstanceHandle>(request).instance);
      return encode(abi::EmptyReply{});
    case abi::Opcode::kAccess:
      return encode(abi::AccessReply{manager.access(client, decode<abi::AccessRequest>(request))});
    case abi::Opcode::kCreateRing: {
      const auto body = decode<abi::CreateRingRequest>(request);
      return encode(abi::RingHandle{manager.create_ring(client, body.instance, body.qp_number)});
    }
    case abi::Opcode::kDestroyRing:
      manager.destroy_ring(client, decode<abi::RingHandle>(request).ring);
      return encode(abi::EmptyReply{});
    case abi::Opcode::kUpdateCredits: {
      const auto body = decode<abi::UpdateCreditsRequest>(request);
      manager.update_credits(client, body.ring, static_cast<std::uint16_t>(body.credits));
      return encode(abi::EmptyReply{});
    }
    default:
      throw card::Refusal(ENOSYS, "there is no such opcode");
  }
}

Session::Session(Manager& manager, VmChannels& vms, Client client, Log log)
    : manager_(manager),
      vms_(vms),
      client_(client),
      responder_(fmt::format("pid {}", client.pid), std::move(log)) {
  manager_.connect(client_);
}

void Session::receive(std::span<const std::byte> bytes, ForeignFd descriptor) {
  reader_.append(bytes, std::move(descriptor));
}

std::optional<Bytes> Session::next_reply() {
  while (!reader_.empty()) {
    if (const auto awaited = std::exchange(awaited_, std::nullopt)) {
      // A client that could not send its descriptor has moved on, and expects no reply.
      if (const auto socket = reader_.take_descriptor()) {
        return responder_.answer(awaited->opcode, [&] { return serve_socket(*awaited, *socket); });
      }
    }
    const std::optional<Request> request = reader_.take_request();
    if (!request) break;
    if (auto reply = responder_.answer(request->header.opcode, [&] { return serve(*request); }))
      return reply;
  }
  return std::nullopt;
}

void Session::close() {
  manager_.disconnect(client_);
}

std::optional<Bytes> Session::serve(const Request& request) {
  if ((request.header.flags & abi::kRequestFlag) == 0) {
    throw card::Refusal(EINVAL, "the request flag is not set");
  }
  switch (const abi::Opcode opcode = request.header.opcode) {
    case abi::Opcode::kCreate: {
      const auto body = decode<abi::CreateRequest>(request);
      manager_.require_netdev(abi::text_of(body.netdev));
      return encode(abi::InstanceHandle{manager_.create(client_, body.uuid)});
    }
    case abi::Opcode::kCreateWithAttributes: {
      const auto body = decode<abi::CreateWithAttributesRequest>(request);
      manager_.require_netdev(abi::text_of(body.netdev));
      const card::InstanceId instance = manager_.create(client_, body.uuid, body.log_dram_size);
      return encode(
          abi::CreateWithAttributesReply{sizeof(abi::CreateWithAttributesReply), instance});
    }
    case abi::Opcode::kCreateInClass: {
      const auto body = decode<abi::CreateInClassRequest>(request);
      manager_.require_netdev(abi::text_of(body.netdev));
      return encode(abi::InstanceHandle{
          manager_.create(client_, body.uuid, body.log_dram_size, body.traffic_class)});
    }
    case abi::Opcode::kDestroy:
    case abi::Opcode::kAccess:
    case abi::Opcode::kCreateRing:
    case abi::Opcode::kDestroyRing:
    case abi::Opcode::kUpdateCredits:
      return serve_owner(manager_, client_, opcode, request);

    // NICA's client takes an error in attach's "ready" for success, and expects none in a detach.
    case abi::Opcode::kAttach:
    case abi::Opcode::kDetach:
      awaited_ = {opcode, decode<abi::InstanceHandle>(request).instance};
      if (opcode == abi::Opcode::kDetach) return std::nullopt;
      return encode(abi::EmptyReply{});

    case abi::Opcode::kListSlots:
      return listing(request, manager_.list_slots());
    case abi::Opcode::kListInstances:
      return listing(request, manager_.list_instances(client_));
    case abi::Opcode::kListFlows:
      return listing(request, manager_.list_flows(client_));
    case abi::Opcode::kListRings:
      return listing(request, manager_.list_rings(client_));
    case abi::Opcode::kListCounters:
      return listing(request, manager_.list_counters());
    case abi::Opcode::kAccessAsUser:
      return encode(
          abi::AccessReply{manager_.access_as_user(client_, decode<abi::AccessRequest>(request))});

    case abi::Opcode::kArmMonitor:
      return encode(manager_.monitor(client_).arm(decode<abi::MonitorSettings>(request)));
    case abi::Opcode::kMonitorStatus:
      return encode(manager_.monitor(client_).status(decode<abi::MonitorStatusRequest>(request)));
    case abi::Opcode::kReadMonitor:
      return encode(manager_.monitor(client_).read(decode<abi::ReadMonitorRequest>(request)));

    case abi::Opcode::kListPlacements:
      return listing(request, manager_.list_placements(client_));
    case abi::Opcode::kListTenants:
      return listing(request, manager_.list_tenants(client_));
    case abi::Opcode::kListClasses:
      return listing(request, manager_.list_classes());
    case abi::Opcode::kListVms:
      return listing(request, manager_.list_vms(client_));
    case abi::Opcode::kSetLimit:
      manager_.set_limit(client_, decode<abi::SetLimitRequest>(request));
      return encode(abi::EmptyReply{});
    case abi::Opcode::kSetWeight:
      manager_.set_weight(client_, decode<abi::ClassRecord>(request));
      return encode(abi::EmptyReply{});
    case abi::Opcode::kTrustIkernel:
      manager_.trust(client_, decode<abi::Uuid>(request));
      return encode(abi::EmptyReply{});
    case abi::Opcode::kAddVm:
      manager_.add_vm(client_, decode<abi::VmRecord>(request), vms_);
      return encode(abi::EmptyReply{});
    case abi::Opcode::kRemoveVm:
      manager_.remove_vm(client_, abi::text_of(decode<abi::VmName>(request)), vms_);
      return encode(abi::EmptyReply{});
  }
  throw card::Refusal(ENOSYS, "there is no such opcode");
}

Bytes Session::serve_socket(AwaitedSocket request, const ForeignFd& socket) {
  if (!socket) throw card::Refusal(EINVAL, "no descriptor came");
  if (request.opcode == abi::Opcode::kDetach) {
    manager_.detach(client_, request.instance, socket.get());
    return encode(abi::AttachReply{});
  }
  const card::FlowIds ids = manager_.attach(client_, request.instance, socket.get());
  return encode(abi::AttachReply{ids.h2n, ids.n2h});
}

}  // namespace nicasim::manager
