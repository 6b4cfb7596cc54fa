// The card's memory and its controller: a fixed latency behind a bus of fixed bandwidth.
#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <unordered_map>

#include "sim/config/fpga.h"

namespace nicasim::fpga {

// Only what has been written takes space. The rest holds junk, as real memory does.
class Dram {
 public:
  using Word = std::array<std::uint8_t, 64>;

  struct Response {
    std::uint8_t tag;
    Word data;  // of a read
  };

  Dram(const DramConfig& config, Time clock_period);

  // One of these in a cycle, while ready(). Each gets a response, in order.
  void read(std::uint32_t address, std::uint8_t tag);
  void write(std::uint32_t address, const Word& data, std::uint64_t bytes, std::uint8_t tag);

  // Ends a cycle. It may be left out unless busy().
  void clock() { now_ += period_; }

  bool ready() const { return bus_free_at_ < now_ + period_; }
  bool busy() const { return !under_way_.empty(); }
  bool has_response() const { return busy() && under_way_.front().due <= now_; }
  Response take_response();

 private:
  static constexpr std::uint32_t kChunkWords = 16;
  using Chunk = std::array<Word, kChunkWords>;

  struct Access {
    Time due;
    Response response;
  };

  void respond(std::uint8_t tag, const Word& data);

  Time period_;
  Time latency_;
  Time word_time_;

  Time now_{0};
  Time bus_free_at_{0};
  std::deque<Access> under_way_;
  std::unordered_map<std::uint32_t, Chunk> chunks_;
};

}  // namespace nicasim::fpga
