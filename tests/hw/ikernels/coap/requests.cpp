#include "tests/hw/ikernels/coap/requests.h"

#include <openssl/evp.h>
#include <openssl/hmac.h>

#include <algorithm>
#include <array>

namespace nicasim::kit::coap {
namespace {

enum Major { kUnsigned, kNegative, kBytes, kText, kArray, kMap, kTag, kSimple };
constexpr std::uint8_t kIndefinite = 31;
constexpr std::uint8_t kEndMarker = 0xff;

std::string base64url(const Bytes& bytes) {
  Bytes encoded(bytes.size() * 4 / 3 + 5);
  const int size = EVP_EncodeBlock(encoded.data(), bytes.data(), static_cast<int>(bytes.size()));
  std::string text(encoded.begin(), encoded.begin() + size);
  std::erase(text, '=');
  std::ranges::replace(text, '+', '-');
  std::ranges::replace(text, '/', '_');
  return text;
}

Bytes bytes_of(const std::string& text) {
  return {text.begin(), text.end()};
}

class Maker {
 public:
  explicit Maker(Random& random) : random_(random) {}

  Bytes make(const std::string& key) {
    const std::uint32_t token_bytes = random_.below(9);
    out_.push_back(0x40 | random_.below(2) << 4 | token_bytes);
    out_.push_back(random_.between(1, 7));
    append(random_.bytes(2 + token_bytes));
    while (random_.one_in(2)) option();
    out_.push_back(kEndMarker);

    const std::string claims = mostly_intact(random_claims());
    std::string jwt = token(random_.one_in(12) ? key + "x" : key, claims, random_header());
    if (random_.one_in(16)) jwt.resize(random_.between(jwt.size() - 45, jwt.size() + 70), 'A');
    map(jwt);
    if (random_.one_in(3)) damage(out_);
    return out_;
  }

 private:
  template <typename Text>
  void damage(Text& text) {
    const auto at = text.begin() + random_.below(text.size());
    switch (random_.below(5)) {
      case 0:
        text.erase(at, text.end());
        break;
      case 1:
        text.erase(at);
        break;
      case 2:
        text.insert(at, static_cast<typename Text::value_type>(random_.word()));
        break;
      default:
        *at ^= 1 << random_.below(8);
    }
  }

  std::string mostly_intact(std::string json) {
    if (random_.one_in(8)) damage(json);
    return json;
  }

  std::string random_header() {
    static constexpr std::array kOthers{
        R"({"alg":"HS256"})",
        "{\"typ\":\"JWT\",\r\n \"alg\" : \"HS256\"}\n",
        R"({"kid":"a\"},\\","jwk":{"alg":"none"},"x":[1,{}],"alg":"HS256"})",
        R"({"alg":"none"})",
        R"({"jwk":{"alg":"HS256"}})",
        R"({"alg":"HS256","alg":"RS256"})"};
    return mostly_intact(random_.one_in(3) ? kOthers[random_.below(kOthers.size())] : kHeader);
  }

  std::string random_claims() {
    std::string claims = R"({"sub":")" + std::string(random_.below(100), 's') + '"';
    for (const char* name : {"exp", "nbf"}) {
      if (!random_.one_in(4)) continue;
      const std::uint64_t time = random_.one_in(4) ? random_.bits() >> random_.below(64)
                                                   : random_.between(kNow - 1, kNow + 1);
      claims += std::string(",\"") + name + "\":" + std::to_string(time);
      if (random_.one_in(4)) claims += ".5";
    }
    return claims + '}';
  }

  void append(const Bytes& bytes) { out_.insert(out_.end(), bytes.begin(), bytes.end()); }

  // Mostly small, and otherwise where an option's encoding changes.
  std::uint32_t option_field() {
    static constexpr std::array kEdges{12, 13, 14, 268, 269, 270, 525};
    return random_.one_in(5) ? kEdges[random_.below(kEdges.size())] : random_.below(13);
  }

  void option() {
    const auto nibble = [](std::uint32_t value) {
      return value >= 269 ? 14 : std::min(value, 13U);
    };
    const std::uint32_t delta = option_field(), length = option_field();
    out_.push_back(nibble(delta) << 4 | nibble(length));
    for (const std::uint32_t value : {delta, length}) {
      if (nibble(value) == 14) append_number(out_, value - 269, 2);
      if (nibble(value) == 13) out_.push_back(value - 13);
    }
    append(random_.one_in(4) ? Bytes(length, kEndMarker) : random_.bytes(length));
  }

  // At times longer than it need be.
  void head(Major major, std::uint64_t argument) {
    if (argument < 24 && !random_.one_in(8)) return out_.push_back(major << 5 | argument);
    unsigned log_bytes = random_.one_in(4) ? random_.below(4) : 0;
    while (log_bytes < 3 && argument >> (8 << log_bytes) != 0) ++log_bytes;
    out_.push_back(major << 5 | (24 + log_bytes));
    append_number(out_, argument, 1 << log_bytes);
  }

  void string(Major major, const Bytes& bytes) {
    head(major, bytes.size());
    append(bytes);
  }

  void container(Major major, std::uint32_t entries, bool indefinite, const auto& entry) {
    indefinite ? out_.push_back(major << 5 | kIndefinite) : head(major, entries);
    for (std::uint32_t index = 0; index < entries; ++index) entry(index);
    if (indefinite) out_.push_back(kEndMarker);
  }

  void item(unsigned depth) {
    const auto major = static_cast<Major>(random_.below(depth < 4 ? 8 : 4));
    const bool indefinite = random_.one_in(3);
    if (major == kArray || major == kMap) {
      container(major, random_.below(4), indefinite, [&](std::uint32_t) {
        if (major == kMap) random_.one_in(2) ? string(kText, bytes_of("token")) : item(depth + 1);
        item(depth + 1);
      });
    } else if (major == kBytes || major == kText) {
      const auto chunk = [&](std::uint32_t) { string(major, random_.bytes(random_.below(30))); };
      indefinite ? container(major, random_.below(3), true, chunk) : chunk(0);
    } else {
      head(major, random_.bits() >> random_.below(64));
      if (major == kTag) item(depth + 1);
    }
  }

  void map(const std::string& jwt) {
    static constexpr std::array kNames{"body", "toke", "tokens", "Token", "tokem", ""};
    const std::uint32_t entries = random_.between(1, 4), token_at = random_.below(entries);
    container(kMap, entries, random_.one_in(4), [&](std::uint32_t index) {
      if (index == token_at || random_.one_in(30)) {
        string(random_.one_in(30) ? kBytes : kText, bytes_of("token"));
        return string(random_.one_in(30) ? kBytes : kText, bytes_of(jwt));
      }
      random_.one_in(8) ? item(3) : string(kText, bytes_of(kNames[random_.below(kNames.size())]));
      item(0);
    });
  }

  Random& random_;
  Bytes out_;
};

}  // namespace

std::string token(const std::string& key, const std::string& claims, const std::string& header) {
  const std::string text = base64url(bytes_of(header)) + '.' + base64url(bytes_of(claims));
  Bytes mac(32);
  HMAC(EVP_sha256(), key.data(), static_cast<int>(key.size()), bytes_of(text).data(), text.size(),
       mac.data(), nullptr);
  return text + '.' + base64url(mac);
}

Bytes request(const std::string& token) {
  Bytes bytes = bytes_of("\x40\x02id\xff\xa1\x65token\x79");
  append_number(bytes, token.size(), 2);
  bytes.insert(bytes.end(), token.begin(), token.end());
  return bytes;
}

Bytes random_request(Random& random, const std::string& key) {
  return Maker(random).make(key);
}

}  // namespace nicasim::kit::coap
