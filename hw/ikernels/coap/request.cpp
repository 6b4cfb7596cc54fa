#include "request.h"

#include <exception>
#include <vector>

namespace nicasim::model::coap {
namespace {

struct Malformed : std::exception {};

void require(bool condition) {
  if (!condition) throw Malformed();
}

class Reader {
 public:
  explicit Reader(std::span<const std::uint8_t> bytes) : rest_(bytes) {}

  bool empty() const { return rest_.empty(); }

  std::string text(std::uint64_t size) {
    require(size <= rest_.size());
    std::string taken(rest_.begin(), rest_.begin() + static_cast<std::ptrdiff_t>(size));
    rest_ = rest_.subspan(size);
    return taken;
  }

  std::uint64_t number(std::size_t size) {
    std::uint64_t value = 0;
    for (const char byte : text(size)) value = value << 8 | static_cast<std::uint8_t>(byte);
    return value;
  }

  // CoAP's options and CBOR's items of indefinite length both end with this byte.
  bool take_end_marker() {
    require(!empty());
    return rest_[0] == 0xff && number(1) != 0;
  }

 private:
  std::span<const std::uint8_t> rest_;
};

std::uint64_t option_field(Reader& in, std::uint64_t nibble) {
  require(nibble != 15);
  return nibble == 14 ? 269 + in.number(2) : nibble == 13 ? 13 + in.number(1) : nibble;
}

void skip_to_payload(Reader& in) {
  const std::uint64_t first = in.number(1);
  const std::uint64_t version = first >> 6, type = first >> 4 & 3, token_bytes = first & 15;
  const std::uint64_t code = in.number(1);
  require(version == 1 && type < 2 && token_bytes <= 8 && code >= 1 && code < 32);
  in.text(2 + token_bytes);
  while (!in.take_end_marker()) {
    const std::uint64_t nibbles = in.number(1);
    option_field(in, nibbles >> 4);
    in.text(option_field(in, nibbles & 15));
  }
}

enum Major { kUnsigned, kNegative, kBytes, kText, kArray, kMap, kTag, kSimple };

struct Head {
  Major major;
  std::optional<std::uint64_t> argument;  // nothing for an indefinite length
};

Head read_head(Reader& in) {
  const std::uint64_t first = in.number(1);
  const auto major = static_cast<Major>(first >> 5);
  const std::uint64_t info = first & 31;
  if (info == 31) {
    require(major >= kBytes && major <= kMap);
    return {major, std::nullopt};
  }
  require(info < 28);
  const std::uint64_t argument = info < 24 ? info : in.number(1 << (info - 24));
  require(major != kSimple || info != 24 || argument >= 32);
  return {major, argument};
}

// Whether a container has another entry after that many.
bool has_entry(Reader& in, const Head& container, std::uint64_t taken) {
  return container.argument ? taken < *container.argument : !in.take_end_marker();
}

void skip_contents(Reader& in, const Head& head, unsigned indefinite_depth) {
  constexpr unsigned kMaxIndefiniteDepth = 8;
  if (!head.argument) require(++indefinite_depth <= kMaxIndefiniteDepth);
  const auto skip_item = [&] { skip_contents(in, read_head(in), indefinite_depth); };

  if (head.major == kTag) return skip_item();
  if (head.major < kBytes || head.major > kMap) return;
  if (head.major <= kText && head.argument) return void(in.text(*head.argument));
  for (std::uint64_t taken = 0; has_entry(in, head, taken); ++taken) {
    if (head.major <= kText) {
      const Head chunk = read_head(in);
      require(chunk.major == head.major && chunk.argument);
      in.text(*chunk.argument);
    } else {
      skip_item();
      if (head.major == kMap) skip_item();
    }
  }
}

std::string token_in_map(Reader& in) {
  std::vector<std::string> tokens;
  const Head map = read_head(in);
  require(map.major == kMap);
  for (std::uint64_t taken = 0; has_entry(in, map, taken); ++taken) {
    const Head key = read_head(in);
    require(key.major <= kText && key.argument);
    const std::string name = key.major >= kBytes ? in.text(*key.argument) : "";
    const Head value = read_head(in);
    if (key.major == kText && name == "token") {
      require(value.major == kText && value.argument);
      tokens.push_back(in.text(*value.argument));
    } else {
      skip_contents(in, value, 0);
    }
  }
  require(in.empty() && tokens.size() == 1);
  return tokens[0];
}

}  // namespace

std::optional<std::string> find_token(std::span<const std::uint8_t> datagram) {
  try {
    Reader in(datagram);
    skip_to_payload(in);
    return token_in_map(in);
  } catch (const Malformed&) {
    return std::nullopt;
  }
}

}  // namespace nicasim::model::coap
