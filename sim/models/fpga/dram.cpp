#include "sim/models/fpga/dram.h"

#include <algorithm>
#include <cmath>

namespace nicasim::fpga {
namespace {

constexpr Dram::Word kJunk = [] {
  Dram::Word word{};
  word.fill(0xdb);
  return word;
}();

}  // namespace

Dram::Dram(const DramConfig& config, Time clock_period)
    : period_(clock_period),
      latency_(config.latency),
      word_time_(std::llround(8 * sizeof(Word) * 1000 / config.gbps)) {}

void Dram::read(std::uint32_t address, std::uint8_t tag) {
  const auto chunk = chunks_.find(address / kChunkWords);
  respond(tag, chunk == chunks_.end() ? kJunk : chunk->second[address % kChunkWords]);
}

void Dram::write(std::uint32_t address, const Word& data, std::uint64_t bytes, std::uint8_t tag) {
  const auto [chunk, is_new] = chunks_.try_emplace(address / kChunkWords);
  if (is_new) chunk->second.fill(kJunk);
  Word& word = chunk->second[address % kChunkWords];
  if (~bytes == 0) {
    word = data;
  } else {
    for (std::size_t byte = 0; byte < word.size(); ++byte) {
      if ((bytes >> byte & 1) != 0) word[byte] = data[byte];
    }
  }
  respond(tag, kJunk);
}

void Dram::respond(std::uint8_t tag, const Word& data) {
  const Time start = std::max(now_, bus_free_at_);
  bus_free_at_ = start + word_time_;
  under_way_.push_back({start + std::max(latency_, word_time_), {tag, data}});
}

Dram::Status Dram::clock() {
  now_ += period_;
  const bool busy = !under_way_.empty();
  return {.ready = bus_free_at_ < now_ + period_,
          .busy = busy,
          .has_response = busy && under_way_.front().due <= now_};
}

Dram::Response Dram::take_response() {
  const Response response = under_way_.front().response;
  under_way_.pop_front();
  return response;
}

}  // namespace nicasim::fpga
