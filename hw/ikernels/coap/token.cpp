#include "token.h"

#include <openssl/evp.h>
#include <openssl/hmac.h>

#include <algorithm>
#include <cstdlib>
#include <map>
#include <string_view>
#include <utility>

namespace nicasim::model::coap {
namespace {

constexpr std::string_view kAlphabet =
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";

// Bits that do not make a byte are left over at the end.
std::string decode(const std::string& text) {
  std::string bytes;
  std::size_t bits = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    bits = bits << 6 | kAlphabet.find(text[at]);
    if (at % 4 != 0) bytes += static_cast<char>(bits >> 2 * (3 - at % 4));
  }
  return bytes;
}

// Names and values as they are written, less white space.
using Members = std::multimap<std::string, std::string>;

// A JSON library would refuse texts that the RTL accepts: it follows only strings and brackets.
std::optional<Members> members_of(const std::string& json) {
  Members members;
  std::string name, text;
  int depth = 0;
  bool opened = false, in_string = false, escaped = false;
  for (const char c : json) {
    if (!in_string && std::string_view(" \t\n\r").find(c) != std::string_view::npos) continue;
    if (static_cast<unsigned char>(c) < ' ') return std::nullopt;
    if (depth == 0) {
      if (c != '{' || std::exchange(opened, true)) return std::nullopt;
      depth = 1;
    } else if (in_string) {
      text += c;
      in_string = escaped || c != '"';
      escaped = !escaped && c == '\\';
    } else if (depth == 1 && c == ':') {
      name = std::exchange(text, "");
    } else if (depth == 1 && (c == ',' || c == '}')) {
      members.emplace(std::exchange(name, ""), std::exchange(text, ""));
      if (c == '}') depth = 0;
    } else {
      text += c;
      in_string = c == '"';
      if (c == '{' || c == '[') ++depth;
      if ((c == '}' || c == ']') && --depth == 0) return std::nullopt;
    }
  }
  return opened && depth == 0 ? std::optional(members) : std::nullopt;
}

// Of a number without sign or exponent.
std::optional<std::uint64_t> whole_seconds(const std::string& text) {
  const bool is_number = !text.empty() && text[0] != '.' && std::ranges::count(text, '.') <= 1 &&
                         text.find_first_not_of("0123456789.") == std::string::npos;
  return is_number ? std::optional(std::strtoull(text.c_str(), nullptr, 10)) : std::nullopt;
}

}  // namespace

std::optional<Token> Token::split(const std::string& text) {
  const bool is_sound = std::ranges::count(text, '.') == 2 &&
                        text.find_first_not_of(std::string(kAlphabet) + '.') == std::string::npos;
  if (!is_sound) return std::nullopt;
  const std::size_t first = text.find('.'), second = text.rfind('.');
  return Token{text.substr(0, first), text.substr(first + 1, second - first - 1),
               text.substr(second + 1)};
}

bool Token::says_hs256() const {
  const auto members = members_of(decode(header));
  if (!members) return false;
  const auto [first, end] = members->equal_range(R"("alg")");
  return first != end &&
         std::all_of(first, end, [](const auto& alg) { return alg.second == R"("HS256")"; });
}

bool Token::is_signed_with(std::span<const std::uint8_t> key) const {
  const std::string text = signed_text();
  std::string mac(32, '\0');
  HMAC(EVP_sha256(), key.data(), static_cast<int>(key.size()),
       reinterpret_cast<const unsigned char*>(text.data()), text.size(),
       reinterpret_cast<unsigned char*>(mac.data()), nullptr);
  // The last character has two spare bits, which must be 0.
  return signature.size() == 43 && kAlphabet.find(signature.back()) % 4 == 0 &&
         decode(signature) == mac;
}

bool Token::is_current(std::uint32_t time) const {
  const auto members = members_of(decode(claims));
  return members && std::ranges::all_of(*members, [&](const auto& member) {
           const auto seconds = whole_seconds(member.second);
           if (member.first == R"("exp")") return seconds && time < *seconds;
           return member.first != R"("nbf")" || (seconds && time >= *seconds);
         });
}

}  // namespace nicasim::model::coap
