#include "hw/ikernels/memcached/protocol.h"

#include <zlib.h>

#include <algorithm>
#include <initializer_list>
#include <string>

namespace nicasim::model::memcached {
namespace {

using namespace std::string_view_literals;
using Text = std::string_view;

// The server's limits. Beyond 30 days, a time is a date.
constexpr std::size_t kServerKeyBytes = 250;
constexpr std::size_t kMetaTokens = 16;
constexpr std::size_t kSafeCasDigits = 19;
constexpr std::uint64_t kMaxSeconds = 30 * 24 * 3600;
constexpr std::uint64_t kDataLimit = 1 << 30;

constexpr std::size_t kMaxReplyBytes = 18 * 64;
constexpr std::size_t kBinaryHeaderBytes = 24;
constexpr Text kBlanks = " \0"sv;

template <typename T>
bool is_one_of(T value, std::initializer_list<T> choices) {
  return std::ranges::count(choices, value) != 0;
}

// Big-endian. Bytes past the end read as 0.
std::uint32_t field(Text bytes, std::size_t at, std::size_t size) {
  std::uint32_t value = 0;
  for (std::size_t i = at; i < at + size; ++i) {
    value = value << 8 | (i < bytes.size() ? static_cast<std::uint8_t>(bytes[i]) : 0);
  }
  return value;
}

Text after(Text text, std::size_t bytes) {
  return text.substr(std::min(bytes, text.size()));
}

bool is_whole(Text datagram) {
  return field(datagram, 2, 4) == 1;
}

bool is_digit(char character) {
  return character >= '0' && character <= '9';
}

// The token's digits, whatever else it holds. Stops above 32 bits.
std::uint64_t digits_in(Text token) {
  std::uint64_t number = 0;
  for (const char character : token) {
    if (is_digit(character) && number <= UINT32_MAX) number = 10 * number + (character - '0');
  }
  return number;
}

bool is_number(Text token, std::uint64_t limit = UINT64_MAX) {
  return !token.empty() && std::ranges::all_of(token, is_digit) && digits_in(token) < limit;
}

Write timed(Write write, std::uint64_t seconds) {
  write.timing = seconds > kMaxSeconds ? Timing::kUnknown : Timing::kTimed;
  write.seconds = seconds;
  return write;
}

// One line of a request.
class Line {
 public:
  explicit Line(Text text) {
    const std::size_t end = text.find('\n');
    complete_ = end != Text::npos;
    line_ = text.substr(0, end);
    rest_ = after(text, complete_ ? end + 1 : end);
    if (complete_ && line_.ends_with('\r')) line_.remove_suffix(1);
    for (std::size_t at = 0; (at = line_.find_first_not_of(kBlanks, at)) != Text::npos;) {
      tokens_.push_back(line_.substr(at, line_.find_first_of(kBlanks, at) - at));
      at += tokens_.back().size();
    }
  }

  Text token(std::size_t index) const { return index < tokens_.size() ? tokens_[index] : ""; }

  // Adds the line's writes. Returns the answer that it gets if it is the only command.
  Answer read(std::vector<Write>& writes) {
    const Text command = token(0);
    sound_ = complete_ && line_.find('\0') == Text::npos;
    quiet_ = std::ranges::count(tokens_, "noreply") != 0;

    if (is_one_of(command, {"get"sv, "gets"sv})) {
      return sound_ && tokens_.size() <= 2 && is_key(1) ? kValueOrEnd : kUncounted;
    }
    if (is_one_of(command, {"gat"sv, "gats"sv})) {
      read_gat(writes);
      return sound_ && tokens_.size() <= 3 ? kValueOrEnd : kUncounted;
    }
    if (command == "flush_all") {
      writes.push_back(timed({.all_keys = true}, digits_in(token(1))));
    } else if (!read_write(writes)) {
      return kUncounted;
    }
    if (!sound_) return kUncounted;
    return quiet_ ? kSilent : kStatus;
  }

  // What follows the line and its data.
  Text rest() const { return after(rest_, data_bytes_); }

 private:
  bool is_key(std::size_t index) const { return token(index).size() <= kServerKeyBytes; }

  bool is_time(std::size_t index) const {
    return is_number(token(index).substr(token(index).starts_with('-')), std::uint64_t{1} << 31);
  }

  // A time in the past removes the key, so its expiry no longer matters.
  Write retimed(Text key, std::size_t index) const {
    return token(index).starts_with('-') ? Write{.key = key}
                                         : timed({.key = key}, digits_in(token(index)));
  }

  void read_gat(std::vector<Write>& writes) {
    bool sound_so_far = tokens_.size() < 2 || is_time(1);
    for (std::size_t index = 2; index < tokens_.size(); ++index) {
      sound_so_far &= is_key(index);
      const bool last = index + 1 == tokens_.size();
      const bool no_nul = last ? sound_ : line_.find('\0') > offset_of(index + 1);
      writes.push_back(retimed(token(index), 1));
      if (!sound_so_far || !no_nul) writes.back().timing = Timing::kUnknown;
    }
    sound_ &= sound_so_far;
  }

  std::size_t offset_of(std::size_t index) const { return token(index).data() - line_.data(); }

  // False for a command that the cache does not know.
  bool read_write(std::vector<Write>& writes) {
    const Text command = token(0);
    Write write{.key = token(1)};
    bool changes = tokens_.size() > 1;
    std::size_t length_at = 0;
    sound_ &= is_key(1);

    if (is_one_of(command, {"set"sv, "add"sv, "replace"sv, "cas"sv, "append"sv, "prepend"sv})) {
      write = read_storage();
      length_at = 4;
    } else if (command == "touch") {
      sound_ &= is_one_of(tokens_.size(), {3UL, 4UL}) && is_time(2);
      write = retimed(token(1), 2);
    } else if (is_one_of(command, {"mg"sv, "ms"sv, "md"sv, "ma"sv})) {
      length_at = command == "ms" ? 2 : 0;
      sound_ &= length_at == 0 || tokens_.size() <= kMetaTokens;
      changes &= read_flags(std::max<std::size_t>(length_at + 1, 2), write) || command != "mg";
    } else if (!is_one_of(command, {"delete"sv, "incr"sv, "decr"sv})) {
      return false;
    }

    if (length_at != 0) {
      sound_ &= is_number(token(length_at), kDataLimit);
      if (sound_) data_bytes_ = digits_in(token(length_at)) + 2;
      // The server may take the data for commands.
      if (!sound_ && !rest_.empty()) changes = write.all_keys = true;
    }
    if (!sound_ || rest_.size() < data_bytes_) write.timing = Timing::kUnknown;
    if (changes) writes.push_back(write.all_keys ? Write{.all_keys = true} : write);
    return true;
  }

  Write read_storage() {
    const Text command = token(0);
    const std::size_t needed = command == "cas" ? 6 : 5;
    sound_ &= is_one_of(tokens_.size(), {needed, needed + 1}) &&
              is_number(token(2), std::uint64_t{1} << 32) && is_time(3) &&
              (command != "cas" || (is_number(token(5)) && token(5).size() <= kSafeCasDigits));
    if (command == "append" || command == "prepend") return {.key = token(1)};
    Write write = retimed(token(1), 3);
    if (command != "set" && write.timing == Timing::kTimed) write.timing = Timing::kTimedIfStored;
    return write;
  }

  // Whether any of a meta command's flags sets a time.
  bool read_flags(std::size_t first, Write& write) {
    bool sets_time = false;
    for (std::size_t index = first; index < tokens_.size(); ++index) {
      const char flag = token(index).front();
      quiet_ |= flag == 'q';
      write.all_keys |= flag == 'b';  // the key is in base64
      if (flag != 'T' && flag != 'N') continue;
      sets_time = true;
      if (digits_in(token(index)) != 0) write.timing = Timing::kUnknown;
    }
    return sets_time;
  }

  Text line_;
  Text rest_;
  std::vector<Text> tokens_;
  std::size_t data_bytes_ = 0;
  bool complete_ = false;
  bool sound_ = false;  // the server will read the line as it is read here
  bool quiet_ = false;
};

// Consumes one command. Only one that is alone in its datagram is sure to be read as it is here.
Answer read_binary(Text& text, bool first, std::vector<Write>& writes) {
  const std::uint32_t opcode = field(text, 1, 1);
  const std::size_t size = kBinaryHeaderBytes + field(text, 8, 4);
  const bool alone = first && text.size() == size;
  Write flush{.all_keys = true};
  if (is_one_of(opcode, {0x08U, 0x18U}) && field(text, 4, 1) != 0 &&
      text.size() > kBinaryHeaderBytes) {
    flush = timed(flush, field(text, kBinaryHeaderBytes, 4));
  }
  text = after(text, size);

  if (alone && is_one_of(opcode, {0x00U, 0x09U, 0x0aU, 0x0bU, 0x0cU, 0x0dU, 0x10U})) {
    return kUncounted;
  }
  writes.push_back(flush);
  return alone && (opcode <= 0x0f || opcode == 0x1c || opcode == 0x1d) ? kStatus : kUncounted;
}

}  // namespace

Request parse_request(Text datagram) {
  Request request{.id = static_cast<std::uint16_t>(field(datagram, 0, 2))};
  const Text commands = after(datagram, kHeaderBytes);
  bool first = true;
  for (Text text = commands; !text.empty(); first = false) {
    Answer answer = kUncounted;
    if (text.front() == '\x80') {
      answer = read_binary(text, first && is_whole(datagram), request.writes);
    } else {
      Line line(text);
      answer = line.read(request.writes);
      text = line.rest();
      if (first) request.begins_with_set = line.token(0) == "set";
      if (answer == kValueOrEnd && is_whole(datagram) && line.token(1).size() <= kMaxKeyBytes &&
          commands == "get " + std::string(line.token(1)) + "\r\n") {
        request.wanted = line.token(1);
      }
    }
    request.answer = first && is_whole(datagram) ? answer : kUncounted;
  }
  return request;
}

Reply parse_reply(Text datagram) {
  Reply reply{.id = static_cast<std::uint16_t>(field(datagram, 0, 2))};
  if (field(datagram, 2, 2) != 0) return reply;

  const Text text = after(datagram, kHeaderBytes);
  const Line line(text);
  const Text word = text.starts_with(line.token(0)) ? line.token(0) : "";
  reply.begins_with_value = word == "VALUE";
  reply.stored = word == "STORED" || word == "HD";
  reply.answer = word == "VALUE" || word == "END" ? kValueOrEnd : kStatus;

  const Text key = line.token(1);
  const Text flags = line.token(2);
  const Text length = line.token(3);
  const std::string heading =
      "VALUE " + std::string(key) + " " + std::string(flags) + " " + std::string(length) + "\r\n";
  if (is_whole(datagram) && datagram.size() <= kMaxReplyBytes && text.starts_with(heading) &&
      key.size() <= kMaxKeyBytes && is_number(flags, std::uint64_t{1} << 32) &&
      is_number(length, kMaxValueBytes + 1) &&
      after(text, heading.size() + digits_in(length)) == "\r\nEND\r\n") {
    reply.key = key;
  }
  return reply;
}

std::uint32_t hash_of(Text key) {
  constexpr std::size_t kPieceBytes = 16;
  std::vector<Bytef> padded(key.begin(), key.end());
  padded.resize((key.size() + kPieceBytes - 1) / kPieceBytes * kPieceBytes);
  return ~static_cast<std::uint32_t>(::crc32_z(0, padded.data(), padded.size()));
}

}  // namespace nicasim::model::memcached
