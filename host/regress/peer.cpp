#include "host/regress/peer.h"

#include "host/regress/agent.h"

namespace nicasim::regress {

Peer::Peer(connect::Stream stream, connect::Timeout timeout)
    : stream_(std::move(stream)), timeout_(timeout) {
  greet(stream_, timeout);
}

std::string Peer::ask(const Command& request) {
  if (lost_) connect::fail(ENOTCONN, "the peer was lost earlier in the run");
  lost_ = true;
  // The agent may itself wait that long.
  const connect::Deadline deadline(2 * timeout_);
  const std::string body = std::visit([](const auto& chosen) { return to_bytes(chosen); }, request);
  stream_.write(static_cast<char>(request.index()) + body, "command", deadline);
  const auto header = from_bytes<ReplyHeader>(stream_.read(sizeof(ReplyHeader), "reply", deadline));
  if (header.size > kBufferSize) connect::fail(EBADMSG, "the peer's reply is too long");
  std::string result = stream_.read(header.size, "reply", deadline);
  lost_ = false;
  if (header.error != 0) connect::fail(header.error, "at the peer (" + result + ")");
  return result;
}

Bytes Peer::read(std::uint32_t offset, std::uint32_t length) {
  const std::string bytes = ask(command::Peek{offset, length});
  return {bytes.begin(), bytes.end()};
}

}  // namespace nicasim::regress
