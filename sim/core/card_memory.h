#pragma once

#include <array>
#include <cstdint>

namespace nicasim {

// The memory of a card, as the FPGA's memory port sees it in each cycle. Addresses count words.
class CardMemory {
 public:
  using Word = std::array<std::uint8_t, 64>;

  struct Response {
    std::uint8_t tag;
    Word data;  // of a read
  };

  virtual ~CardMemory() = default;

  // One of these in a cycle, while ready(). Each gets a response, in order. `bytes` has a bit for
  // each byte to be written.
  virtual void read(std::uint32_t address, std::uint8_t tag) = 0;
  virtual void write(std::uint32_t address, const Word& data, std::uint64_t bytes,
                     std::uint8_t tag) = 0;

  struct Status {
    bool ready;
    bool busy;  // a response has yet to be taken
    bool has_response;
  };

  // Ends a cycle. It may be left out while the memory is not busy.
  virtual Status clock() = 0;
  virtual Response take_response() = 0;
};

}  // namespace nicasim
