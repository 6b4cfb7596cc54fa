// The card's memory and its controller: a fixed latency behind a bus of fixed bandwidth.
#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <unordered_map>

#include "sim/config/fpga.h"
#include "sim/core/card_memory.h"

namespace nicasim::fpga {

// Only what has been written takes space. The rest holds junk, as real memory does.
class Dram final : public CardMemory {
 public:
  Dram(const DramConfig& config, Time clock_period);

  void read(std::uint32_t address, std::uint8_t tag) override;
  void write(std::uint32_t address, const Word& data, std::uint64_t bytes,
             std::uint8_t tag) override;
  Status clock() override;
  Response take_response() override;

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
