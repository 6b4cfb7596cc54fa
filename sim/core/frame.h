#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <vector>

namespace nicasim {

inline constexpr std::size_t kMinFrameBytes = 14;
inline constexpr std::size_t kPaddedFrameBytes = 60;
inline constexpr std::size_t kMaxFrameBytes = 9018;

// An Ethernet frame without its FCS.
struct Frame {
  std::vector<std::uint8_t> bytes;
  // Names the frame in waveforms and captures. 0 until the first link it crosses numbers it.
  std::uint32_t id = 0;
};

// Is shown each frame that a model holds.
using FrameVisitor = std::function<void(const Frame&)>;

class FrameSink {
 public:
  virtual ~FrameSink() = default;
  // Called at the time when the frame's last bit arrives.
  virtual void receive(Frame frame) = 0;
};

}  // namespace nicasim
