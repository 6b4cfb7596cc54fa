#include "sim/observe/report/timeline.h"

#include "sim/core/replace_file.h"
#include "sim/core/result_files.h"
#include "sim/models/fpga/fpga_device.h"
#include "sim/observe/report/followers.h"

namespace nicasim::report {

Timeline::Timeline() : data_(std::make_unique<TimelineData>()) {}

Timeline::~Timeline() = default;

void Timeline::follow(fabric::Link& link, const std::string& name) {
  link.observe(LinkFollower(*data_, name, link.gigabits_per_second()));
}

void Timeline::follow(fpga::FpgaDevice& fpga, const std::string& name) {
  fpga.observe(FpgaFollower(*data_, name, fpga.clock_period()));
}

void Timeline::write(const std::filesystem::path& folder) {
  replace_file(folder / results::kTimeline, to_json(*data_));
}

}  // namespace nicasim::report
