// The report on a run's folder: one HTML page that needs no other file.
#pragma once

#include <filesystem>
#include <string>

namespace nicasim::report {

struct Page {
  std::string html;
  bool has_timeline;
};

// From stats.json and timeline.json, of which one may be missing. Throws std::runtime_error.
Page make_page(const std::filesystem::path& folder);

}  // namespace nicasim::report
