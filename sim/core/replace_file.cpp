#include "sim/core/replace_file.h"

#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <fstream>
#include <system_error>

namespace nicasim {

void replace_file(const std::filesystem::path& path, std::string_view text) {
  const std::string draft = fmt::format("{}.{}.partial", path.string(), ::getpid());
  std::ofstream file(draft);
  file << text;
  file.close();
  if (file && std::rename(draft.c_str(), path.c_str()) == 0) return;
  const int error = errno;
  std::remove(draft.c_str());
  throw std::system_error(error, std::generic_category(), "cannot write " + path.string());
}

}  // namespace nicasim
