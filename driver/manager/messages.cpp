#include "driver/manager/messages.h"

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>

#include "driver/card/errors.h"

namespace nicasim::manager {
namespace {

// So that one client cannot bury the log.
constexpr int kMaxWarnings = 10;

}  // namespace

Bytes frame(abi::MessageHeader header, std::span<const std::byte> body) {
  if (body.size() > UINT16_MAX)
    throw card::Refusal(EOVERFLOW, "the reply is too long for a message");
  header.length = body.size();
  Bytes message(sizeof header + body.size());
  std::memcpy(message.data(), &header, sizeof header);
  std::ranges::copy(body, message.begin() + sizeof header);
  return message;
}

void require_length(const Request& request, std::size_t length) {
  if (request.body.size() != length) {
    throw card::Refusal(EINVAL,
                        fmt::format("the body has {} bytes, not {}", request.body.size(), length));
  }
}

std::optional<Bytes> Responder::answer(abi::Opcode opcode,
                                       const std::function<std::optional<Bytes>()>& serve) {
  try {
    const std::optional<Bytes> body = serve();
    if (!body) return std::nullopt;
    return frame({.opcode = opcode}, *body);
  } catch (const card::Refusal& refusal) {
    warn(fmt::format("opcode {} refused: {}", static_cast<int>(opcode), refusal.what()));
    return frame({.opcode = opcode, .status = static_cast<std::uint16_t>(refusal.error())},
                 encode(abi::EmptyReply{}));
  }
}

void Responder::warn(std::string_view warning) {
  if (warnings_ == kMaxWarnings) return;
  const bool last = ++warnings_ == kMaxWarnings;
  log_(fmt::format("{}: {}{}", peer_, warning,
                   last ? " (no more are logged for this connection)" : ""));
}

}  // namespace nicasim::manager
