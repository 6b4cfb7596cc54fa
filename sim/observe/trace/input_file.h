#pragma once

#include <cstdio>
#include <filesystem>
#include <memory>

namespace nicasim::trace {

using InputFile = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

// Opens a file or a pipe, unpacking it on the way if it is gzipped. Throws std::system_error.
InputFile open_input(const std::filesystem::path& path);

}  // namespace nicasim::trace
