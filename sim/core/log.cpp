#include "sim/core/log.h"

#include <cstdio>
#include <string>

namespace nicasim {

void log_line(std::string_view text) {
  const std::string line = fmt::format("nicasim: {}\n", text);
  std::fwrite(line.data(), 1, line.size(), stderr);
}

}  // namespace nicasim
