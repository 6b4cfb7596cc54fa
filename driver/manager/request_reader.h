#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "driver/manager/foreign_fd.h"
#include "driver/manager/messages.h"

namespace nicasim::manager {

// Cuts a client's stream into requests and descriptor messages, however its reads were split.
class RequestReader {
 public:
  // One read's bytes. The kernel ends a read at a descriptor, so that belongs to the last of them.
  // Call only when what is wanted next is incomplete.
  void append(std::span<const std::byte> bytes, ForeignFd descriptor);

  bool empty() const { return bytes_.empty(); }
  std::optional<abi::MessageHeader> next_header() const;
  std::optional<Request> take_request();

  // Needs a byte. Gives nothing if that byte starts a header instead, and an empty descriptor if
  // the message came without one.
  std::optional<ForeignFd> take_descriptor();

 private:
  bool at_descriptor() const { return bytes_.size() == 1 && descriptor_; }
  void consume(std::size_t count);

  std::vector<std::byte> bytes_;
  ForeignFd descriptor_;
};

}  // namespace nicasim::manager
