// The description of a testbed. It is only read: nothing is started.
#include <fstream>
#include <stdexcept>

#include "sim/config/testbed_file.h"
#include "tests/fuzz/fuzz.h"

namespace nicasim::fuzz {

void run(View input) {
  const MemoryFile file(input);
  try {
    testbed::read_testbed_file(file.path());
  } catch (const std::invalid_argument& error) {
    check(std::string_view(error.what()).find(file.path()) != std::string_view::npos,
          "an error names the file");
  }
}

// The manual's examples, which use every key.
std::vector<Buffer> seeds() {
  std::vector<Buffer> examples;
  for (const std::string page : {"testbed.md", "faults.md", "own-nic.md"}) {
    std::ifstream text(NICASIM_DOCS "/" + page);
    bool in_example = false;
    for (std::string line; std::getline(text, line);) {
      if (line.starts_with("```")) {
        in_example = line == "```toml";
        if (in_example) examples.emplace_back();
      } else if (in_example) {
        examples.back() = join(examples.back(), line, '\n');
      }
    }
  }
  check(!examples.empty(), "the manual has examples");
  return examples;
}

}  // namespace nicasim::fuzz
