#pragma once

#include <filesystem>
#include <string_view>

namespace nicasim {

// Writes all of `text`, or throws std::system_error and leaves the file as it was.
void replace_file(const std::filesystem::path& path, std::string_view text);

}  // namespace nicasim
