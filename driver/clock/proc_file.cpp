#include "driver/clock/proc_file.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <cstring>

namespace nicasim::clock {

std::optional<long> read_proc_field(const char* path, const char* label) {
  const int file = ::open(path, O_RDONLY | O_CLOEXEC);
  if (file < 0) return {};
  std::array<char, 512> text{};
  const ssize_t size = ::pread(file, text.data(), text.size() - 1, 0);
  ::close(file);
  const char* const field = size > 0 ? std::strstr(text.data(), label) : nullptr;
  if (field == nullptr) return {};
  return std::strtol(field + std::strlen(label), nullptr, 10);
}

}  // namespace nicasim::clock
