// timeline.json: what happened when in a run, for `nicasim report`. Its size, and the memory that
// it takes meanwhile, do not grow with the length of the run.
#pragma once

#include <filesystem>
#include <memory>
#include <string>

namespace nicasim::fabric {
class Link;
}
namespace nicasim::fpga {
class FpgaDevice;
}

namespace nicasim::report {

inline constexpr int kTimelineFormatVersion = 1;

struct TimelineData;

// It must outlive what it follows.
class Timeline {
 public:
  Timeline();
  ~Timeline();

  // Both from before the first frame. `name` is the link's in the capture, or the FPGA's in the
  // waveform.
  void follow(fabric::Link& link, const std::string& name);
  void follow(fpga::FpgaDevice& fpga, const std::string& name);

  // For a follower that the caller makes and feeds.
  TimelineData& data() { return *data_; }

  // Once, at the end. Throws std::system_error.
  void write(const std::filesystem::path& folder);

 private:
  std::unique_ptr<TimelineData> data_;
};

}  // namespace nicasim::report
