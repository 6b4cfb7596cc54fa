#pragma once

#include <cerrno>
#include <cstring>
#include <fstream>
#include <stdexcept>
#include <string>

namespace nicasim {

// The whole of a file of up to 1 MiB. Throws std::runtime_error, whose text leaves out the path.
inline std::string read_small_file(const std::string& path) {
  constexpr std::size_t kMaxBytes = 1 << 20;
  std::ifstream file(path, std::ios::binary);
  std::string text;
  for (char byte = 0; file.get(byte); text += byte) {
    if (text.size() == kMaxBytes) throw std::runtime_error("it is larger than 1 MiB");
  }
  if (!file.eof()) throw std::runtime_error(std::strerror(errno));
  return text;
}

}  // namespace nicasim
