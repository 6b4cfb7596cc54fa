#include "sim/cli/report_command.h"

#include <algorithm>
#include <cstdlib>
#include <stdexcept>

#include "sim/core/log.h"
#include "sim/core/replace_file.h"
#include "sim/core/result_files.h"
#include "sim/observe/report/page.h"
#include "sim/observe/trace/output_directory.h"

namespace nicasim::cli {
namespace {

constexpr std::string_view kHelp =
    "Usage: nicasim report DIR [FILE]\n"
    "\n"
    "Writes the results in DIR as one HTML page, to FILE or else DIR/report.html, and prints its\n"
    "path. The plots and the packets need a run with --timeline.\n";

}  // namespace

int report_command(const Arguments& arguments) {
  const auto option = std::ranges::find_if(
      arguments, [](const std::string& word) { return word.starts_with('-'); });
  if (option != arguments.end() && (*option == "--help" || *option == "-h")) {
    fmt::print("{}", kHelp);
    return EXIT_SUCCESS;
  }
  if (option != arguments.end() || arguments.empty() || arguments.size() > 2) {
    throw std::invalid_argument("usage: nicasim report DIR [FILE]");
  }

  const std::filesystem::path folder = arguments[0];
  const std::filesystem::path path =
      arguments.size() == 2 ? std::filesystem::path(arguments[1]) : folder / results::kReport;
  // Or `nicasim report out/*` would replace its second match.
  if (path.extension() != ".html" && path.extension() != ".htm") {
    throw std::invalid_argument(
        fmt::format("the page's name must end in .html: {}", path.string()));
  }
  const UniqueFd source_lock = trace::share_directory(folder);
  const UniqueFd target_lock =
      trace::share_directory(std::filesystem::absolute(path).parent_path());
  const report::Page page = report::make_page(folder);
  replace_file(path, page.html);

  if (!page.has_timeline) log("the page has only totals; a run with --timeline gives the rest");
  fmt::print("{}\n", path.string());
  return EXIT_SUCCESS;
}

}  // namespace nicasim::cli
