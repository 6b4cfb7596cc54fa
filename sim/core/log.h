#pragma once

#include <fmt/core.h>

#include <string_view>
#include <utility>

namespace nicasim {

// Writes "nicasim: TEXT" to standard error in one piece, so that lines of processes do not mix.
void log_line(std::string_view text);

template <typename... Args>
void log(fmt::format_string<Args...> format, Args&&... args) {
  log_line(fmt::format(format, std::forward<Args>(args)...));
}

}  // namespace nicasim
