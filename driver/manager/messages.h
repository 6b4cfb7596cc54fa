// The framing that the clients' protocol and the VMs' have in common.
#pragma once

#include <cstddef>
#include <cstring>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "driver/abi/manager_protocol.h"
#include "driver/base/unix_socket.h"

namespace nicasim::manager {

using Bytes = std::vector<std::byte>;
using Log = std::function<void(std::string_view line)>;

struct Request {
  abi::MessageHeader header;
  Bytes body;
};

// Fills in the header's length.
Bytes frame(abi::MessageHeader header, std::span<const std::byte> body);

void require_length(const Request& request, std::size_t length);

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

// Makes the replies of one connection, and logs the first few refusals among them.
class Responder {
 public:
  Responder(std::string peer, Log log) : peer_(std::move(peer)), log_(std::move(log)) {}

  // `serve` gives the reply's body, or nothing if there is to be no reply, or throws Refusal.
  std::optional<Bytes> answer(abi::Opcode opcode,
                              const std::function<std::optional<Bytes>()>& serve);
  void warn(std::string_view warning);

 private:
  const std::string peer_;
  const Log log_;
  int warnings_ = 0;
};

}  // namespace nicasim::manager
