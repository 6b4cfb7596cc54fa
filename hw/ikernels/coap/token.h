// A JSON Web Token (RFC 7519), as the coap ikernel judges it.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>

namespace nicasim::model::coap {

struct Token {
  // Gives nothing unless the text is three parts of base64url.
  static std::optional<Token> split(const std::string& text);

  std::string signed_text() const { return header + '.' + claims; }
  bool says_hs256() const;
  bool is_signed_with(std::span<const std::uint8_t> key) const;
  bool is_current(std::uint32_t time) const;

  std::string header;
  std::string claims;
  std::string signature;
};

}  // namespace nicasim::model::coap
