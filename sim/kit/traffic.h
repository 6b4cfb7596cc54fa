// Seeded random frames.
#pragma once

#include <cstdint>
#include <random>

#include "sim/kit/frames.h"

namespace nicasim::kit {

inline constexpr std::uint16_t kPort = 1111;  // for tests that need just one

// Uses only the engine's raw output, which is the same with every standard library.
class Random {
 public:
  explicit Random(std::uint64_t seed) : engine_(seed) {}

  std::uint64_t bits() { return engine_(); }
  std::uint32_t word() { return static_cast<std::uint32_t>(bits()); }
  std::uint32_t below(std::size_t limit) { return bits() % limit; }
  std::uint32_t between(std::size_t least, std::size_t most) {
    return least + below(most - least + 1);
  }
  bool one_in(std::size_t times) { return below(times) == 0; }
  void fill(std::span<std::uint8_t> bytes);
  Bytes bytes(std::size_t size);

 private:
  std::mt19937_64 engine_;
};

class Traffic : public Random {
 public:
  using Random::Random;

  // Untagged, and random in all but its destination port and size.
  Datagram datagram(std::uint16_t port, std::size_t payload_bytes);
  // The same, as an unpadded frame of 42 bytes or more.
  Bytes plain_frame(std::uint16_t port, std::size_t frame_bytes);
  // A frame that an ikernel may receive. Some have a tag, a trailer or no UDP checksum.
  Bytes sound_frame(std::uint16_t port, std::size_t frame_bytes);
  // A frame of 14 bytes or more that looks like one for `port`, but for one flaw.
  Bytes flawed_frame(std::uint16_t port, std::size_t frame_bytes);
  // A frame size from 42 to 9018: mostly a few beats, at times a jumbo frame.
  std::size_t frame_size();

 private:
  Datagram fitted(std::uint16_t port, std::size_t frame_bytes, std::size_t other_bytes);
};

}  // namespace nicasim::kit
