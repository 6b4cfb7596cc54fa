// A run's results as JSON that can stand inside a page's script element.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

namespace nicasim::report {

// Nothing if there is no such file. Throws std::runtime_error if it is damaged, too large or of
// another version.
std::optional<std::string> read_results(const std::filesystem::path& path, int version);

// A JSON string. Bytes that are not UTF-8 are replaced.
std::string inert_string(const std::string& text);

}  // namespace nicasim::report
