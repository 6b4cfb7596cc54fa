#include "driver/manager/request_reader.h"

#include <cstring>
#include <utility>

namespace nicasim::manager {

void RequestReader::append(std::span<const std::byte> bytes, ForeignFd descriptor) {
  bytes_.insert(bytes_.end(), bytes.begin(), bytes.end());
  descriptor_ = std::move(descriptor);
}

std::optional<abi::MessageHeader> RequestReader::next_header() const {
  abi::MessageHeader header{};
  if (bytes_.size() < sizeof header) return std::nullopt;
  std::memcpy(&header, bytes_.data(), sizeof header);
  return header;
}

std::optional<Request> RequestReader::take_request() {
  if (at_descriptor()) consume(1);  // of a request that was refused as malformed

  const std::optional<abi::MessageHeader> header = next_header();
  if (!header || bytes_.size() < sizeof *header + header->length) return std::nullopt;

  const auto body = bytes_.begin() + sizeof *header;
  Request request{*header, {body, body + header->length}};
  consume(sizeof *header + header->length);
  return request;
}

std::optional<ForeignFd> RequestReader::take_descriptor() {
  ForeignFd descriptor;
  if (at_descriptor()) {
    descriptor = std::move(descriptor_);
  } else if (bytes_.front() != std::byte{0}) {
    return std::nullopt;
  }
  consume(1);
  return descriptor;
}

void RequestReader::consume(std::size_t count) {
  bytes_.erase(bytes_.begin(), bytes_.begin() + count);
  if (bytes_.empty()) descriptor_.reset();
}

}  // namespace nicasim::manager
