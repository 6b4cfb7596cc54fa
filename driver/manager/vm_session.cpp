#include "driver/manager/vm_session.h"

#include <cerrno>
#include <utility>

#include "driver/manager/session.h"
#include "hw/registers.h"

namespace nicasim::manager {
namespace {

// Well above any request's, so that a later opcode can be told that it is unknown.
constexpr std::size_t kMaxBodyBytes = 255;

bool could_be_request(const abi::MessageHeader& header) {
  return header.flags == abi::kRequestFlag && header.status == 0 && header.length <= kMaxBodyBytes;
}

}  // namespace

VmSession::VmSession(Manager& manager, const Vm& vm, Log log)
    : manager_(manager), client_{.vm = &vm}, responder_(client_.tenant(), std::move(log)) {}

std::optional<Bytes> VmSession::next_reply() {
  const std::optional<abi::MessageHeader> header = reader_.next_header();
  if (!header) return std::nullopt;
  return responder_.answer(header->opcode, [&]() -> std::optional<Bytes> {
    // Most likely the guest went down in the middle of a message, and this is its next life.
    if (!could_be_request(*header)) {
      close();
      reader_ = {};
      throw card::Refusal(EPROTO, "the stream is out of step; all that the VM had is freed");
    }
    const std::optional<Request> request = reader_.take_request();
    if (!request) return std::nullopt;
    return serve(*request);
  });
}

void VmSession::close() {
  manager_.disconnect(client_);
  introduced_ = counted_rings_ = sends_keep_alives_ = false;
}

bool VmSession::expects_input() const {
  return !reader_.empty() || sends_keep_alives_;
}

void VmSession::close_as_stalled() {
  responder_.warn("it has stalled; all that it had is freed");
  close();
}

Bytes VmSession::serve(const Request& request) {
  const auto opcode = static_cast<vm::Opcode>(request.header.opcode);
  // A guest that has missed its own end must not take the new owners of its ids for itself.
  if (!introduced_ && opcode != vm::Opcode::kIntroduce) {
    throw card::Refusal(EPERM, "the VM has not introduced itself");
  }
  switch (opcode) {
    case vm::Opcode::kIntroduce:
      introduce(decode<vm::Identity>(request));
      return encode(abi::EmptyReply{});
    case vm::Opcode::kCountRings:
      require_length(request, 0);
      sends_keep_alives_ = std::exchange(counted_rings_, true);  // NICA's guest asks just once
      return encode(std::uint32_t{hw::card::kRings});
    case vm::Opcode::kGetUuid: {
      require_length(request, 0);
      const std::vector<abi::SlotRecord> slots = manager_.list_slots();
      return encode(slots.empty() ? card::Uuid{} : slots.front().uuid);
    }
    case vm::Opcode::kListSlots:
      return listing(request, manager_.list_slots());

    case vm::Opcode::kCreate: {
      const auto body = decode<vm::CreateRequest>(request);
      return encode(abi::InstanceHandle{manager_.create(client_, body.uuid, body.log_dram_size)});
    }
    case vm::Opcode::kAttach: {
      const auto body = decode<vm::FlowRequest>(request);
      const card::FlowIds ids =
          manager_.attach(client_, body.instance, card::Endpoint{body.address, body.port});
      return encode(abi::AttachReply{ids.h2n, ids.n2h});
    }
    case vm::Opcode::kDetach: {
      const auto body = decode<vm::FlowRequest>(request);
      manager_.detach(client_, body.instance, card::Endpoint{body.address, body.port});
      return encode(abi::EmptyReply{});
    }

    case vm::Opcode::kDestroy:
      return serve_owner(manager_, client_, abi::Opcode::kDestroy, request);
    case vm::Opcode::kAccess:
      return serve_owner(manager_, client_, abi::Opcode::kAccess, request);
    case vm::Opcode::kCreateRing:
      return serve_owner(manager_, client_, abi::Opcode::kCreateRing, request);
    case vm::Opcode::kDestroyRing:
      return serve_owner(manager_, client_, abi::Opcode::kDestroyRing, request);
    case vm::Opcode::kUpdateCredits:
      return serve_owner(manager_, client_, abi::Opcode::kUpdateCredits, request);
  }
  throw card::Refusal(ENOSYS, "there is no such opcode");
}

void VmSession::introduce(const vm::Identity& identity) {
  close();
  if (identity.address != client_.vm->address || identity.mac != client_.vm->mac) {
    throw card::Refusal(EPERM, "the VM states other addresses than it was given");
  }
  manager_.connect(client_);
  introduced_ = true;
}

}  // namespace nicasim::manager
