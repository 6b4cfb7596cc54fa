// Keeps the line counts of Verilated models, in the build that scripts/coverage makes.

#include <unistd.h>
#include <verilated_cov.h>

#include <atomic>
#include <cstdlib>
#include <string>

// Every model's destructor calls this. The first to go saves the counts of its whole context, which
// then forgets them, since it would keep pointers into that model.
void nicasim_save_coverage(VerilatedContext& context) {
  static std::atomic<unsigned> files = 0;
  if (const char* folder = std::getenv("NICASIM_COUNTS")) {
    const std::string name = std::to_string(getpid()) + "-" + std::to_string(files++) + ".dat";
    context.coveragep()->write((std::string(folder) + "/" + name).c_str());
  }
  context.coveragep()->clear();
}
