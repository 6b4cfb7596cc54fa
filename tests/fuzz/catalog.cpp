// The file that describes a card's ikernels to its manager.
#include <sstream>

#include "driver/abi/catalog_file.h"
#include "hw/registers.h"
#include "tests/fuzz/fuzz.h"

namespace nicasim::fuzz {

void run(View input) {
  std::istringstream text(std::string(input.begin(), input.end()));
  std::string rewritten;
  try {
    rewritten = abi::catalog_text(abi::Catalog(text).ikernels());
  } catch (const std::runtime_error&) {
    return;
  }
  std::istringstream again(rewritten);
  check(abi::catalog_text(abi::Catalog(again).ikernels()) == rewritten,
        "a catalog that is accepted can be written and read again");
}

std::vector<Buffer> seeds() {
  return {join(abi::catalog_text(std::span(hw::kIkernels).first(2)))};
}

}  // namespace nicasim::fuzz
