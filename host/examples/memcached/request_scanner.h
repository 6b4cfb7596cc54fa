// Finds out what a client's requests may do to the values of a memcached server.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace nicasim::examples::memcached {

struct Effects {
  bool writes = false;
  bool is_unknown = false;  // a command or flag that the ikernel would let pass as harmless
  bool is_binary = false;
  bool is_encrypted = false;        // so that nothing else is known
  std::vector<std::int64_t> times;  // expiries and delays of flushes, as the requests give them
};

// Follows one connection. It errs on the safe side: whatever is not a plain read is
// a write, and values are searched for times too, since the server may take them for commands.
class RequestScanner {
 public:
  // The effects of the commands that these bytes carry on or complete.
  Effects scan(std::string_view bytes);
  static Effects scan_datagram(std::string_view commands);

 private:
  enum class Protocol : std::uint8_t { kUndecided, kText, kBinary, kTls };

  void scan_text(std::string_view bytes, Effects& effects);
  void scan_line(Effects& effects, bool is_value);
  void scan_binary(std::string_view bytes, Effects& effects);

  Protocol protocol_ = Protocol::kUndecided;
  std::string command_;          // the start of a line, or a binary header and its extras
  std::uint64_t data_left_ = 0;  // of the last command
  bool data_is_written_ = false;
  std::uint64_t value_left_ = 0;  // as data_left_, but heedless of what looks like commands in it
};

}  // namespace nicasim::examples::memcached
