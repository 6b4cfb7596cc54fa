// Big-endian fields, read and written in sequence.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace nicasim::wire {

using Bytes = std::span<const std::uint8_t>;

// Reading past the end gives zeros and is remembered, so that a parser checks once.
class ByteReader {
 public:
  explicit ByteReader(Bytes bytes) : rest_(bytes) {}

  Bytes take(std::size_t count) {
    if (count > rest_.size()) {
      overrun_ = true;
      rest_ = {};
      return {};
    }
    const Bytes taken = rest_.first(count);
    rest_ = rest_.subspan(count);
    return taken;
  }

  std::uint64_t number(std::size_t width) {
    std::uint64_t value = 0;
    for (const std::uint8_t byte : take(width)) value = value << 8 | byte;
    return value;
  }

  Bytes rest() const { return rest_; }
  bool overrun() const { return overrun_; }

 private:
  Bytes rest_;
  bool overrun_ = false;
};

class ByteWriter {
 public:
  explicit ByteWriter(std::vector<std::uint8_t>& out) : out_(out) {}

  void put(Bytes bytes) { out_.insert(out_.end(), bytes.begin(), bytes.end()); }

  void number(std::size_t width, std::uint64_t value) {
    while (width-- > 0) out_.push_back(static_cast<std::uint8_t>(value >> (8 * width)));
  }

 private:
  std::vector<std::uint8_t>& out_;
};

}  // namespace nicasim::wire
