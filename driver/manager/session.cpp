#include "driver/manager/session.h"

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <utility>

#include "driver/abi/fixed_string.h"
#include "driver/abi/unix_socket.h"

namespace nicasim::manager {
namespace {

using abi::Opcode;
using Bytes = Session::Bytes;

// So that one client cannot bury the log.
constexpr int kMaxRefusalsLogged = 10;

void require_length(const Request& request, std::size_t length) {
  if (request.body.size() != length) {
    throw Refusal(EINVAL,
                  fmt::format("the body has {} bytes, not {}", request.body.size(), length));
  }
}

template <typename Body>
Body decode(const Request& request) {
  Body body;
  require_length(request, sizeof body);
  std::memcpy(&body, request.body.data(), sizeof body);
  return body;
}

template <typename Body>
Bytes encode(const Body& body) {
  const auto bytes = bytes_of(body);
  return {bytes.begin(), bytes.end()};
}

template <typename Record>
Bytes listing(const Request& request, const std::vector<Record>& records) {
  require_length(request, 0);
  const auto bytes = std::as_bytes(std::span(records));
  return {bytes.begin(), bytes.end()};
}

Bytes frame(Opcode opcode, int status, const Bytes& body) {
  const abi::MessageHeader header{.opcode = opcode,
                                  .length = static_cast<std::uint16_t>(body.size()),
                                  .status = static_cast<std::uint16_t>(status)};
  Bytes message(sizeof header + body.size());
  std::memcpy(message.data(), &header, sizeof header);
  std::copy(body.begin(), body.end(), message.begin() + sizeof header);
  return message;
}

}  // namespace

Session::Session(Manager& manager, Client client, Log log)
    : manager_(manager), client_(client), log_(std::move(log)) {}

void Session::receive(std::span<const std::byte> bytes, ForeignFd descriptor) {
  reader_.append(bytes, std::move(descriptor));
}

std::optional<Bytes> Session::next_reply() {
  while (!reader_.empty()) {
    if (const auto awaited = std::exchange(awaited_, std::nullopt)) {
      // A client that could not send its descriptor has moved on, and expects no reply.
      if (const auto socket = reader_.take_descriptor()) {
        return answer(awaited->opcode, [&] { return serve_socket(*awaited, *socket); });
      }
    }
    const std::optional<Request> request = reader_.take_request();
    if (!request) break;
    if (auto reply = answer(request->header.opcode, [&] { return serve(*request); })) return reply;
  }
  return std::nullopt;
}

void Session::close() {
  manager_.disconnect(client_);
}

std::optional<Bytes> Session::answer(Opcode opcode,
                                     const std::function<std::optional<Bytes>()>& body) {
  try {
    const std::optional<Bytes> result = body();
    if (!result) return std::nullopt;
    return frame(opcode, 0, *result);
  } catch (const Refusal& refusal) {
    log_refusal(opcode, refusal);
    return frame(opcode, refusal.error(), encode(abi::EmptyReply{}));
  }
}

std::optional<Bytes> Session::serve(const Request& request) {
  if ((request.header.flags & abi::kRequestFlag) == 0) {
    throw Refusal(EINVAL, "the request flag is not set");
  }
  switch (const Opcode opcode = request.header.opcode) {
    case Opcode::kCreate: {
      const auto body = decode<abi::CreateRequest>(request);
      return encode(
          abi::InstanceHandle{manager_.create(client_, abi::text_of(body.netdev), body.uuid, 0)});
    }
    case Opcode::kCreateWithAttributes: {
      const auto body = decode<abi::CreateWithAttributesRequest>(request);
      const InstanceId instance =
          manager_.create(client_, abi::text_of(body.netdev), body.uuid, body.log_dram_size);
      return encode(
          abi::CreateWithAttributesReply{sizeof(abi::CreateWithAttributesReply), instance});
    }
    case Opcode::kDestroy:
      manager_.destroy(client_, decode<abi::InstanceHandle>(request).instance);
      return encode(abi::EmptyReply{});
    case Opcode::kAccess:
      return encode(
          abi::AccessReply{manager_.access(client_, decode<abi::AccessRequest>(request))});

    // NICA's client takes an error in attach's "ready" for success, and expects none in a detach.
    case Opcode::kAttach:
    case Opcode::kDetach:
      awaited_ = {opcode, decode<abi::InstanceHandle>(request).instance};
      if (opcode == Opcode::kDetach) return std::nullopt;
      return encode(abi::EmptyReply{});

    case Opcode::kCreateRing: {
      const auto body = decode<abi::CreateRingRequest>(request);
      return encode(abi::RingHandle{manager_.create_ring(client_, body.instance, body.qp_number)});
    }
    case Opcode::kDestroyRing:
      manager_.destroy_ring(client_, decode<abi::RingHandle>(request).ring);
      return encode(abi::EmptyReply{});
    case Opcode::kUpdateCredits: {
      const auto body = decode<abi::UpdateCreditsRequest>(request);
      manager_.update_credits(client_, body.ring, static_cast<std::uint16_t>(body.credits));
      return encode(abi::EmptyReply{});
    }

    case Opcode::kListSlots:
      return listing(request, manager_.list_slots());
    case Opcode::kListInstances:
      return listing(request, manager_.list_instances(client_));
    case Opcode::kListFlows:
      return listing(request, manager_.list_flows(client_));
    case Opcode::kListRings:
      return listing(request, manager_.list_rings(client_));
    case Opcode::kListCounters:
      return listing(request, manager_.list_counters());
    case Opcode::kAccessAsUser:
      return encode(
          abi::AccessReply{manager_.access_as_user(client_, decode<abi::AccessRequest>(request))});
  }
  throw Refusal(ENOSYS, "there is no such opcode");
}

Bytes Session::serve_socket(AwaitedSocket request, const ForeignFd& socket) {
  if (!socket) throw Refusal(EINVAL, "no descriptor came");
  if (request.opcode == Opcode::kDetach) {
    manager_.detach(client_, request.instance, socket.get());
    return encode(abi::AttachReply{});
  }
  const FlowIds ids = manager_.attach(client_, request.instance, socket.get());
  return encode(abi::AttachReply{ids.h2n, ids.n2h});
}

void Session::log_refusal(Opcode opcode, const Refusal& refusal) {
  if (refusals_logged_ == kMaxRefusalsLogged) return;
  const bool last = ++refusals_logged_ == kMaxRefusalsLogged;
  log_(fmt::format("pid {}: opcode {} refused: {}{}", client_.pid, static_cast<int>(opcode),
                   refusal.what(), last ? " (no more are logged for this connection)" : ""));
}

}  // namespace nicasim::manager
