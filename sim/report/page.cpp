#include "sim/report/page.h"

#include <fmt/core.h>

#include <fstream>
#include <nlohmann/json.hpp>

#include "sim/core/stats.h"
#include "sim/core/system_error.h"
#include "sim/report/page_text.h"
#include "sim/report/timeline.h"

namespace nicasim::report {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::ordered_json;

// Far more than either file has. Copying and printing recurse, so there must be some limit.
constexpr int kMaxDepth = 32;

// Null if there is no such file.
Json read_results(const fs::path& path, int version) {
  std::ifstream file(path);
  if (!file && errno == ENOENT) return nullptr;
  if (!file) throw_errno("cannot read " + path.string());

  Json json;
  try {
    json = Json::parse(file, [](int depth, Json::parse_event_t, const Json&) {
      if (depth > kMaxDepth) throw std::runtime_error("it is nested too deeply");
      return true;
    });
  } catch (const std::exception& error) {
    throw std::runtime_error(fmt::format("{} is damaged: {}", path.string(), error.what()));
  }
  if (!json.is_object() || !json.contains("format_version")) {
    throw std::runtime_error(path.string() + " has no format_version, so nicasim did not write it");
  }
  if (json["format_version"] != version) {
    throw std::runtime_error(fmt::format("{} has format {}, and this nicasim reads format {}",
                                         path.string(), json["format_version"].dump(), version));
  }
  return json;
}

// Without a '<', no text can end the script element that holds it, or start a comment there.
std::string inert(const Json& json) {
  std::string text;
  for (const char letter : json.dump(-1, ' ', false, Json::error_handler_t::replace)) {
    if (letter == '<') {
      text += "\\u003c";
    } else {
      text += letter;
    }
  }
  return text;
}

}  // namespace

Page make_page(const fs::path& folder) {
  if (std::error_code ignored; !fs::is_directory(folder, ignored)) {
    throw std::runtime_error(fmt::format("there is no folder {}", folder.string()));
  }
  Json run{{"name", fs::canonical(folder).filename().string()},
           {"files", Json::array()},
           {"stats", read_results(folder / "stats.json", kStatsFormatVersion)},
           {"timeline", read_results(folder / kTimelineFile, kTimelineFormatVersion)}};
  if (run["stats"].is_null() && run["timeline"].is_null()) {
    throw std::runtime_error(
        fmt::format("{} has no stats.json: a run with --out writes it when it ends, and a testbed "
                    "on 'nicasim down'",
                    folder.string()));
  }
  for (const char* name : {"waves.fst", "wire.pcapng", "to-host.pcap", "to-net.pcap"}) {
    if (fs::exists(folder / name)) run["files"].push_back(name);
  }
  return {fmt::format("{}{}{}", kPageBeforeData, inert(run), kPageAfterData),
          !run["timeline"].is_null()};
}

}  // namespace nicasim::report
