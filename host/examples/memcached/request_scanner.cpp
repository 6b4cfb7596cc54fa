#include "host/examples/memcached/request_scanner.h"

#include <algorithm>
#include <cstdlib>
#include <initializer_list>
#include <sstream>
#include <utility>

namespace nicasim::examples::memcached {
namespace {

constexpr char kBinaryMagic = '\x80';
constexpr char kTlsHandshake = '\x16';
constexpr std::size_t kLongestLine = 2048;  // beyond it, the server takes only more keys of a get
constexpr std::size_t kBinaryHeaderBytes = 24;

// Those of memcached 1.6.18.
constexpr std::string_view kMetaGetFlags = "bcfhklqstuvLNOPRT";
constexpr std::string_view kMetaWriteFlags = "bckqtvCDFIJLMNOPT";

template <typename T>
bool is_among(T value, std::initializer_list<T> choices) {
  return std::ranges::find(choices, value) != choices.end();
}

std::uint32_t big_endian(std::string_view bytes) {
  std::uint32_t value = 0;
  for (const char byte : bytes) value = value << 8 | static_cast<std::uint8_t>(byte);
  return value;
}

std::string_view take(std::string_view& bytes, std::uint64_t count) {
  const std::string_view taken = bytes.substr(0, count);
  bytes.remove_prefix(taken.size());
  return taken;
}

// The server splits at spaces alone, so a key may hold a tab.
std::vector<std::string> words_of(std::string_view line) {
  if (line.ends_with('\n')) line.remove_suffix(line.ends_with("\r\n") ? 2 : 1);
  std::istringstream stream{std::string(line)};
  std::vector<std::string> words;
  for (std::string word; std::getline(stream, word, ' ');) {
    if (!word.empty()) words.push_back(word);
  }
  return words;
}

}  // namespace

Effects RequestScanner::scan(std::string_view bytes) {
  if (protocol_ == Protocol::kUndecided && !bytes.empty()) {
    protocol_ = Protocol::kText;
    if (bytes.front() == kBinaryMagic) protocol_ = Protocol::kBinary;
    if (bytes.front() == kTlsHandshake) protocol_ = Protocol::kTls;
  }
  Effects effects{.writes = protocol_ == Protocol::kTls,
                  .is_binary = protocol_ == Protocol::kBinary,
                  .is_encrypted = protocol_ == Protocol::kTls};
  if (protocol_ == Protocol::kText) scan_text(bytes, effects);
  if (protocol_ == Protocol::kBinary) scan_binary(bytes, effects);
  // No time, or one that has passed, which makes the command a plain write.
  std::erase_if(effects.times, [](std::int64_t time) { return time <= 0; });
  return effects;
}

Effects RequestScanner::scan_datagram(std::string_view commands) {
  Effects effects = RequestScanner().scan(commands);
  effects.is_unknown |= std::exchange(effects.is_encrypted, false);  // there is no TLS over UDP
  return effects;
}

void RequestScanner::scan_text(std::string_view bytes, Effects& effects) {
  while (!bytes.empty()) {
    const std::string_view part = take(bytes, std::min(bytes.find('\n'), bytes.size()) + 1);
    effects.writes |= data_left_ != 0;
    data_left_ -= std::min<std::uint64_t>(data_left_, part.size());
    const bool is_value = part.size() <= value_left_;
    value_left_ -= std::min<std::uint64_t>(value_left_, part.size());
    command_ += part.substr(0, kLongestLine - command_.size());
    if (part.back() != '\n') return;
    scan_line(effects, is_value);
    command_.clear();
  }
}

void RequestScanner::scan_line(Effects& effects, bool is_value) {
  using Word = std::string_view;
  const std::vector<std::string> words = words_of(command_);
  const Word verb = words.empty() ? Word() : words.front();
  const auto number = [&](std::size_t index, std::size_t from = 0) -> std::int64_t {
    return index < words.size() ? std::strtoll(&words[index][from], nullptr, 10) : 0;
  };
  const auto expect_data = [&](std::size_t index) {
    const std::uint64_t size = std::max<std::int64_t>(number(index), 0);
    data_left_ = std::max(data_left_, size + 2);
    if (!is_value) value_left_ = size + 2;
  };

  if (is_among<Word>(verb, {"get", "gets", "me", "mn", "stats", "version", "quit"})) return;
  bool writes = verb != "mg";
  bool is_known = true;
  if (is_among<Word>(verb, {"set", "add", "replace", "cas", "append", "prepend"})) {
    effects.times.push_back(number(3));
    expect_data(4);
  } else if (is_among<Word>(verb, {"gat", "gats", "flush_all"})) {
    effects.times.push_back(number(1));
  } else if (verb == "touch") {
    effects.times.push_back(number(2));
  } else if (is_among<Word>(verb, {"mg", "ms", "md", "ma"})) {
    if (verb == "ms") expect_data(2);
    const Word known_flags = verb == "mg" ? kMetaGetFlags : kMetaWriteFlags;
    for (std::size_t flag = verb == "ms" ? 3 : 2; flag < words.size(); ++flag) {
      is_known &= known_flags.find(words[flag].front()) != Word::npos;
      if (!is_among(words[flag].front(), {'T', 'N'})) continue;
      writes = true;
      effects.times.push_back(number(flag, 1));
    }
  } else {
    is_known = is_among<Word>(verb, {"delete", "incr", "decr"});
  }
  effects.writes |= writes || !is_known;
  effects.is_unknown |= !is_known && !is_value;
}

void RequestScanner::scan_binary(std::string_view bytes, Effects& effects) {
  while (!bytes.empty()) {
    if (data_left_ != 0) {
      effects.writes |= data_is_written_;
      data_left_ -= take(bytes, data_left_).size();
      continue;
    }
    command_ += take(bytes, 1);
    if (command_.size() < kBinaryHeaderBytes) continue;
    const std::string_view command = command_;
    const std::uint32_t extras = big_endian(command.substr(4, 1));
    if (command.size() < kBinaryHeaderBytes + extras) continue;

    // The gets, no-op, version, stat and quit. Any other command's extras end with its time.
    data_is_written_ = !is_among<int>(command[1], {0x00, 0x09, 0x0c, 0x0d, 0x0a, 0x0b, 0x10, 0x07});
    effects.writes |= data_is_written_;
    if (extras >= 4) effects.times.push_back(big_endian(command.substr(command.size() - 4)));
    data_left_ = std::max(big_endian(command.substr(8, 4)), extras) - extras;
    command_.clear();
  }
}

}  // namespace nicasim::examples::memcached
