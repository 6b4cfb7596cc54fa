// Finds the token in a request: CoAP (RFC 7252) around a CBOR map (RFC 8949).
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>

namespace nicasim::model::coap {

// Gives nothing if the request is malformed.
std::optional<std::string> find_token(std::span<const std::uint8_t> datagram);

}  // namespace nicasim::model::coap
