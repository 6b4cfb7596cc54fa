// Writes the generated pages into a folder. Only the build runs this.
#include <filesystem>

#include "sim/cli/reference/pages.h"
#include "sim/core/log.h"
#include "sim/core/replace_file.h"

int main(int argc, char** argv) try {
  using namespace nicasim;
  if (argc != 2) throw std::invalid_argument("expected the folder to write in");
  const std::filesystem::path folder = argv[1];
  replace_file(folder / "parameters.md", reference::parameters_page());
  replace_file(folder / "counters.md", reference::counters_page());
  return 0;
} catch (const std::exception& error) {
  nicasim::log_line(error.what());
  return 1;
}
